"""How much of memory a question needs: a fact, a period, a selection, tasks, or a whole note."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from sagekin.language import intent
from sagekin.language.intent import SURE, Meaning
from sagekin.language.times.periods import Period
from sagekin.language.times.spans import asked_about, beside
from sagekin.language.words import content_terms
from sagekin.turn.conversation import Exchange

FACT, PERIOD, SELECTION, WHOLE, PLAN = "fact", "period", "selection", "whole", "plan"
OPEN, DONE, OTHER = "open", "done", "other"
SURVEYS = (PERIOD, SELECTION, WHOLE, OPEN, DONE)
POSSIBLE = 0.1
ELLIPTICAL_TERMS = 2
"""A follow-up with no more words of substance than this is the last question, asked anew."""
_CHANGES = ("reminder", "job", "order", "move", "cancel", "list", "swap", "removal", "remainder")
_NO_QUESTIONS = (*_CHANGES, "command", "instruction", "correction")


@dataclass(frozen=True)
class Scope:
    kind: str = OTHER
    chances: Mapping[str, float] = field(default_factory=dict)
    """Of each kind. It is empty for a message that is no question."""
    question: str = ""
    """Without its period, and with the question before it if it is only a turn of that one."""
    period: Period | None = None
    is_asked_anew: bool = False
    """Whether it only turns the last question to another period, as "and in May?" does."""

    @property
    def chance(self) -> float:
        """That it is a question for memory, of this kind or another."""
        return round(sum(p for kind, p in self.chances.items() if kind not in {OTHER, PLAN}), 2)

    @property
    def is_sure(self) -> bool:
        return self.chance >= SURE

    def may_be(self, kind: str) -> bool:
        """Enough to go by if the question also names a note or a folder."""
        return self.chances.get(kind, 0.0) >= POSSIBLE

    @property
    def is_plainly_its_kind(self) -> bool:
        return self.chances.get(self.kind, 0.0) > 2 * self.chances.get(FACT, 0.0)


def scope_of(
    words: str, meaning: Meaning, about: Exchange | None, today: date, language: str
) -> Scope:
    words = words[: intent.READ_CHARACTERS]
    period, question = asked_about(words, today, language)
    chances, is_anew = intent.scopes_of(words), False
    if about and not about.offered and len(content_terms(question)) <= ELLIPTICAL_TERMS:
        before = intent.scopes_of(about.asked)
        earlier, asked = asked_about(about.asked[: intent.READ_CHARACTERS], today, language)
        moved = beside(earlier, words) if earlier else None
        period, was = moved or period, next(iter(before), "")
        if period or (was in SURVEYS and was != WHOLE):
            chances, question = before, asked if moved else f"{asked} {question}"
            period, is_anew = period or earlier, bool(period and earlier)
    if not chances or meaning.chance(*_NO_QUESTIONS) >= max(SURE, chances.get(PERIOD, 0.0)):
        return Scope(question=question, period=period)
    # Code alone lists tasks, so nothing would catch it if the question were about something else.
    kinds = [kind for kind, chance in chances.items() if kind not in {OPEN, DONE} or chance >= SURE]
    scope = Scope(kinds[0] if kinds else FACT, chances, question, period, is_anew)
    if scope.kind == OTHER and (scope.chance >= 0.5 or meaning.chance("memory") >= SURE):
        return replace(scope, kind=next((each for each in kinds if each != OTHER), FACT))
    return scope
