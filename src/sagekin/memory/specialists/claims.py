"""Checking the names and numbers in an answer against the records behind it."""

import re
from dataclasses import replace

from sagekin.language import questions
from sagekin.language.refusals import declines
from sagekin.language.words import content_terms, terms
from sagekin.memory.specialists.protocol import Inquiry, Stage

BEARS_OUT = 0.5
_NUMBER = re.compile(r"\b\d+(?:[.,:]\d+)*")


def _pieces(text: str) -> set[str]:
    return {*terms(text), *(re.sub(r"[,]|^0+(?=\d)", "", each) for each in _NUMBER.findall(text))}


def unsupported(state: Inquiry) -> list[str]:
    """What the answer states that neither the evidence nor the conversation holds."""
    held = " ".join([state.question, state.conversation, *(item.line for item in state.evidence)])
    numbers = [] if questions.needs_calculation(state.question) else _NUMBER.findall(state.answer)
    names = [n for n in questions.names(state.answer) if content_terms(n) and not n.endswith("day")]
    known = _pieces(held)
    return [each for each in dict.fromkeys(names + numbers) if known.isdisjoint(_pieces(each))]


class Checking:
    """Each step takes one such word, and finds a record for it or calls it a doubt."""

    name = "checking"
    stage: Stage = "answer"

    def init_state(self, inquiry: Inquiry) -> Inquiry | None:
        return inquiry if inquiry.personal and not declines(inquiry.answer) else None

    def energy(self, state: Inquiry) -> float:
        """A claim that is wrong in silence costs 1, and one that is flagged costs half."""
        return sum(0.5 if word in state.doubts else 1.0 for word in unsupported(state))

    def step(self, state: Inquiry) -> Inquiry:
        word = next((each for each in unsupported(state) if each not in state.doubts), None)
        if word is None:
            return state
        for item in state.search(f"{state.question} {word}"):
            says_it = not _pieces(item.line).isdisjoint(_pieces(word))
            if says_it and max(state.judge(state.question, [item.line]), default=0) > BEARS_OUT:
                evidence, cites = (*state.evidence, item), (*state.cites, item.seq)
                return replace(state, evidence=evidence, cites=cites)
        return replace(state, doubts=(*state.doubts, word))
