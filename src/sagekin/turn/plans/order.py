"""A standing order that the owner gives in conversation."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from sagekin.turn.intake import Heard
from sagekin.turn.plans.protocol import Plan, Script, Trace
from sagekin.turn.steps import Step


class _Order(Protocol):
    @property
    def text(self) -> str: ...


class Orders(Protocol):
    """Where standing orders are kept until `serve` carries them out."""

    def is_order(self, message: str) -> bool: ...

    def add(self, text: str, said: int | None, builds_on: tuple[int, ...] = ()) -> int: ...

    def understood(self, seq: int) -> str: ...

    def all(self) -> Mapping[int, _Order]: ...


class OrderPlan(Plan):
    trace = Trace("order", needs_model=False)

    def __init__(self, orders: Orders, heard: Heard) -> None:
        self._orders = orders
        self._heard = heard
        self._seq = 0

    def next_call(self, steps: Sequence[Step]) -> None:
        """It is a setting of the owner's, so it is stored directly. Its runs pass the gate."""
        self._seq = self._orders.add(self._heard.text, self._heard.event.seq, self._heard.builds_on)

    def reply(self, steps: Sequence[Step]) -> Script:
        understood = self._orders.understood(self._seq)
        text = f"Standing order #{self._seq}, while `sagekin serve` runs: {understood}"
        return Script(self.trace, text)
