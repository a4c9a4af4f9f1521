"""The contract of iterative refinement, and the state that specialists refine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from sagekin.memory.evidence import Evidence

Stage = Literal["recall", "answer"]


@dataclass(frozen=True)
class Inquiry:
    """A question on its way to an answer, with the means to look further."""

    question: str
    evidence: tuple[Evidence, ...]
    """Most needed first. Only the first few lines fit a prompt."""
    search: Callable[[str], Sequence[Evidence]]
    judge: Callable[[str, Sequence[str]], Sequence[float]]
    """The chance that each text answers a question. Empty where there is no reranker."""
    conversation: str = ""
    answer: str = ""
    cites: tuple[int, ...] = ()
    doubts: tuple[str, ...] = ()
    """Words of the answer that no record bears out. The owner is told of them."""
    tried: tuple[str, ...] = ()
    """For a specialist's own use. It starts empty."""
    personal: bool = False
    """Whether it asks for a fact of the owner's life, which only a record can supply."""


class Specialist(Protocol):
    """It runs before the answer is written, or after it."""

    @property
    def name(self) -> str: ...

    @property
    def stage(self) -> Stage: ...

    def init_state(self, inquiry: Inquiry) -> Inquiry | None:
        """None if there is nothing for it to do."""

    def step(self, state: Inquiry) -> Inquiry: ...

    def energy(self, state: Inquiry) -> float:
        """Lower is better, and 0 is finished."""


@runtime_checkable
class Projecting(Protocol):
    def project(self, state: Inquiry) -> Inquiry:
        """Bring a state back within the specialist's constraints, after each step."""


@runtime_checkable
class Halting(Protocol):
    def halt(self, state: Inquiry, energies: Sequence[float]) -> bool:
        """Stands in for the usual test, which is that the energy has stopped falling."""
