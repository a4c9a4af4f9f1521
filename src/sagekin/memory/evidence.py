"""A line of evidence for a prompt, and packing such lines into a budget of tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    """One line for a prompt. `seq` is the record that it quotes or rests on."""

    seq: int
    line: str
    time: str
    how: str
    """How it was found, such as `match`, `second look`, `fact`, `period` or `whole note`."""
    score: float | None = None
    judgement: float | None = None
    derived_from: tuple[int, ...] = ()
    heading: str = ""
    """In a survey, the day or the note that it stands under, with other lines."""
    position: int = 0
    """Its place when a survey is read from start to end."""
    is_dialogue: bool = False
    """Whether it is a turn of a chat between people."""


def pack(
    evidence: Sequence[Evidence], count: Callable[[str], int], budget: int, room: int
) -> list[Evidence]:
    """What fits `budget` tokens, oldest first, with facts last.

    The best line may overrun the budget, but not the `room` left in the context.
    """
    packed: list[Evidence] = []
    for item in evidence:
        cost = count(f"{item.line}\n")
        if cost <= (min(budget, room) if packed else room):
            packed.append(item)
            budget, room = budget - cost, room - cost
    return sorted(packed, key=lambda item: (item.how == "fact", item.time, item.seq))


def lines(shown: Sequence[Evidence]) -> list[str]:
    """Two remarks of one day have the same date, so the one that overrules the other is marked."""
    later = [item for item in shown if item.how == "later remark"][-1:]
    return [
        item.line.replace("]", ", the latest]", 1) if item in later else item.line for item in shown
    ]
