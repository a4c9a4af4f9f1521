"""How much of memory a question needs: a fact, a period, a selection, tasks, or a whole note."""

from dataclasses import dataclass
from datetime import date

from sagekin.language import intent
from sagekin.language.intent import SURE, Meaning
from sagekin.language.times.periods import Period
from sagekin.language.times.spans import asked_about
from sagekin.language.words import content_terms
from sagekin.turn.conversation import Exchange

FACT, PERIOD, SELECTION, WHOLE, PLAN = "fact", "period", "selection", "whole", "plan"
OPEN, DONE, OTHER = "open", "done", "other"
SURVEYS = (PERIOD, SELECTION, WHOLE, OPEN, DONE)
ELLIPTICAL_TERMS = 2
"""A follow-up with no more words of substance than this is the last question, asked anew."""
_CHANGES = ("reminder", "job", "order", "move", "cancel", "list", "removal", "remainder")
_NO_QUESTIONS = (*_CHANGES, "command", "instruction", "correction")


@dataclass(frozen=True)
class Scope:
    kind: str = OTHER
    chance: float = 0.0
    """That it is a question for memory, of this kind or another."""
    question: str = ""
    """Without its period, and with the question before it if it is only a turn of that one."""
    period: Period | None = None

    @property
    def is_sure(self) -> bool:
        return self.chance >= SURE


def scope_of(
    words: str, meaning: Meaning, about: Exchange | None, today: date, language: str
) -> Scope:
    words = words[: intent.READ_CHARACTERS]
    period, question = asked_about(words, today, language)
    scopes = intent.scopes_of(words)
    if about and not about.offered and len(content_terms(question)) <= ELLIPTICAL_TERMS:
        before = intent.scopes_of(about.asked)
        earlier, asked = asked_about(about.asked[: intent.READ_CHARACTERS], today, language)
        if next(iter(before), "") in SURVEYS and (period or next(iter(before)) != WHOLE):
            scopes, question, period = before, f"{asked} {question}", period or earlier
    if not scopes or meaning.chance(*_NO_QUESTIONS) >= SURE:
        return Scope(question=question, period=period)
    chance = round(1 - scopes.get(OTHER, 0.0) - scopes.get(PLAN, 0.0), 2)
    kind = next(iter(scopes))
    if kind == OTHER and (chance >= 0.5 or meaning.chance("memory") >= SURE):
        kind = next((each for each in scopes if each != OTHER), FACT)
    return Scope(kind, chance, question, period)
