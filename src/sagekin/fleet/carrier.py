"""One member's model as another's carrier: `model use fleet:NAME`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from sagekin.agent import Agent
from sagekin.errors import DeniedError, ModelError, SagekinError
from sagekin.fleet import calls, membership, wire
from sagekin.fleet.calls import Handler
from sagekin.fleet.duties import Duties
from sagekin.fleet.messages import Question
from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Member
from sagekin.models.carriers.protocol import CarrierInfo, Ending, Request, estimate_tokens


class BorrowedCarrier:
    def __init__(self, lender: str, home: Path) -> None:
        self._lender = lender
        self._home = home

    @cached_property
    def _seat(self) -> Seat:
        agent = Agent.open(self._home, create=False)
        if not (joined := membership.of(agent.record)):
            agent.close()
            raise ModelError("This agent is in no society.")
        return Seat(agent, joined)

    @contextmanager
    def _borrowing(self) -> Iterator[Member]:
        try:
            self._seat.refresh()
            yield self._seat.society.find(self._lender)
        except SagekinError as error:
            raise ModelError(f"{error} `sagekin model use` chooses another model.") from error

    @cached_property
    def _info(self) -> CarrierInfo:
        with self._borrowing() as lender:
            info = calls.call(self._seat, lender, "describe", None, CarrierInfo)
        return replace(info, where=f"fleet:{lender.name}")

    def describe(self) -> CarrierInfo:
        return self._info

    def count(self, text: str) -> int:
        """An estimate, so that no record leaves but those in the prompt."""
        return estimate_tokens(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        with self._borrowing() as lender:
            return calls.call(self._seat, lender, "generate", request, Ending, on_text)

    def close(self) -> None:
        if "_seat" in self.__dict__:
            self._seat.close()
            self._seat.agent.close()


def handlers(agent: Agent, duties: Duties) -> dict[str, Handler]:
    """Lending the model is answering a question. Only its cost in energy is written down."""

    def check(borrower: Member) -> None:
        if agent.model.scheme == "fleet":
            raise DeniedError("It borrows its own model, and does not pass that on.")
        if refusal := duties.refusal(borrower, Question("")):
            raise DeniedError(refusal)

    def describe(borrower: Member, *_: object) -> CarrierInfo:
        check(borrower)
        return replace(agent.carrier.describe(), where="")

    def generate(
        borrower: Member, argument: bytes, on_text: Callable[[str], None], gone: Callable[[], bool]
    ) -> Ending:
        check(borrower)
        try:
            return agent.metered(cancelled=gone).generate(wire.parsed(argument, Request), on_text)
        except KeyboardInterrupt:
            return Ending("interrupted")

    return {"describe": describe, "generate": generate}
