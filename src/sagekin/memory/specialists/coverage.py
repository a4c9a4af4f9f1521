"""Refining recall until the evidence covers each part of a question."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from sagekin.language import questions
from sagekin.memory.evidence import Evidence
from sagekin.memory.specialists.protocol import Inquiry, Stage

MAX_QUESTION = 600
LINES_A_PART = 2
"""Its best record, and the one that may have changed it."""


class Coverage:
    """One search for two things finds many records of the first, and may find none of the other."""

    name = "coverage"
    stage: Stage = "recall"

    def init_state(self, inquiry: Inquiry) -> Inquiry | None:
        asks = len(inquiry.question) <= MAX_QUESTION and inquiry.question.rstrip().endswith("?")
        return inquiry if asks and len(questions.parts(inquiry.question)) > 1 else None

    def energy(self, state: Inquiry) -> float:
        return fmean(self._lacks(state).values())

    def step(self, state: Inquiry) -> Inquiry:
        lacks = self._lacks(state)
        part = max((each for each in lacks if each not in state.tried), key=lacks.__getitem__)
        found = state.search(part)[:LINES_A_PART]
        lines = {item.line: item for item in _interleaved(found, state.evidence)}
        return replace(state, evidence=tuple(lines.values()), tried=(*state.tried, part))

    def halt(self, state: Inquiry, energies: Sequence[float]) -> bool:
        """A part that memory cannot answer is no reason to give up on the others."""
        return all(part in state.tried or lack < 0.1 for part, lack in self._lacks(state).items())

    def _lacks(self, state: Inquiry) -> dict[str, float]:
        asked = questions.parts(state.question)
        lines = [item.line for item in state.evidence[: LINES_A_PART * len(asked)]]
        return {part: 1 - max(state.judge(part, lines), default=0.0) for part in asked}


def _interleaved(new: Sequence[Evidence], old: Sequence[Evidence]) -> list[Evidence]:
    return [*new[:1], *old[:1], *new[1:], *old[1:]]
