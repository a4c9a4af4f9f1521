"""What the owner has explained: an expression, such as a nickname for a list, or a habit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import msgspec

from sagekin.language import expressions, intent, marks
from sagekin.language.intent import QUESTIONS, SURE, VERY_SURE, Meaning
from sagekin.language.times.schedules import is_readable
from sagekin.language.words import content_terms, sentences, terms
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending
from sagekin.record import Record
from sagekin.record.settings import active

CHARACTERS, TOKENS = 400, 80
"""Of a message that is glossed or explains, and of the model's reading of an explanation."""
NONE, HABIT = "none", "habit"
NAME_TERMS = 3
SHORTEST = 3
OPENING_WORDS = 8
"""A sentence is about an expression only if that comes so early in it."""
_PLACES, _WRITING = set(terms("list folder")), {"list", "files"}
_WRITTEN_DOWN = {"list", "reminder"}
"""Kinds of request whose words are only stored, so that a doubtful one is best left as it is."""
LIKE, RELATED = 0.55, 0.25
"""Cosines with the request that a habit was explained for. The lower needs its subject too."""
DEFINING = prompt.stock(
    "The user explains something that they said. If they explain an expression of their own, give "
    "it, and the words that can take its place. Copy those words from the explanation. If they "
    f"state how they always want it done, the expression is {HABIT}, and you copy that. If they "
    f"only correct a detail, it is {NONE}.",
    [
        (
            f"Said: {said}\nExplanation: {explanation}",
            msgspec.json.encode({"expression": expression, "stands_for": meaning}).decode(),
        )
        for said, explanation, expression, meaning in [
            (
                "put cobalt on the wall",
                "Sorry, the wall is my name for the Glazes list, and cobalt belongs there.",
                "wall",
                "the Glazes list",
            ),
            (
                "remind me of the kiln at firing time",
                "no, firing time for me is always six on Sunday evening, when the kiln is free",
                "firing time",
                "six on Sunday evening",
            ),
            ("move the urn photos to Sold", "no, only the two urn photos from May", NONE, ""),
            (
                "shelve the vase sketches",
                "Shelving sketches means copying them into Ideas/Old. Don't move them.",
                "Shelving",
                "copy into Ideas/Old",
            ),
            (
                "what does the Dragon cost to run",
                "wrong one. the Dragon = my Arlen kiln (it roars). its cost pls",
                "Dragon",
                "my Arlen kiln",
            ),
            (
                "the jug order is done, sort it out",
                "No. Finished orders always go into Sold/2020, under the same name. Try again.",
                HABIT,
                "Finished orders always go into Sold/2020, under the same name",
            ),
            ("what cone for stoneware", "cone 8, not 6. the stoneware note has it", NONE, ""),
        ]
    ],
)


@dataclass(frozen=True)
class Gloss:
    """Its event's parent is the message that explained it. A habit's request is a parent too."""

    KIND: ClassVar[str] = "gloss"
    expression: str
    """Empty for a habit, which holds for requests like the one that it was explained for."""
    stands_for: str
    kind: str = ""
    """The kind of request that it was used in."""
    request: str = ""
    misread_as: str = ""
    """The kind that it made that request look like."""

    def __str__(self) -> str:
        if self._is_a_sentence:
            return f"Of “{self.expression}”, you said: {self.stands_for}."
        if self.expression:
            return f"By “{self.expression}” you mean “{self.stands_for}”."
        return f"For a request like “{self.request}”, you said: {self.stands_for}."

    @property
    def subject(self) -> tuple[str, ...]:
        return expressions.key(self.expression or self.request)

    @property
    def is_a_name(self) -> bool:
        """Whether its meaning can simply take its place in a sentence."""
        return bool(self.expression) and not self._is_a_sentence and _is_a_name(self.stands_for)

    @property
    def _is_a_sentence(self) -> bool:
        """Whether it holds the whole explanation, since no part of that would do."""
        return bool(self.expression) and any(expressions.places(self.expression, self.stands_for))

    @property
    def note(self) -> str:
        is_whole = self._is_a_sentence or not self.expression
        return self.stands_for if is_whole else f'"{self.expression}" means {self.stands_for}'

    def says_no_more_than(self, other: "Gloss") -> bool:
        is_within = set(content_terms(self.stands_for)) <= set(content_terms(other.stands_for))
        return self.subject == other.subject and is_within

    def applied(self, message: str) -> str:
        if self.expression and not self._is_a_sentence:
            return expressions.replaced(message, self.expression, self.stands_for)
        return f"{message} ({self.stands_for})"

    def suits(self, message: str, meaning: Meaning) -> bool:
        """An owner who "parks" ideas on a list may also want a reminder to park the car."""
        if (
            not self.expression
            and self.kind not in QUESTIONS
            and meaning.chance(*QUESTIONS) >= SURE
        ):
            return False
        qualifies = self.is_a_name and expressions.only_qualifies(
            self.expression, self.stands_for, message
        )
        if qualifies and meaning.kind in _WRITTEN_DOWN - {self.kind}:
            return False
        if meaning.chance(meaning.kind) < VERY_SURE:
            return True
        is_a_place = not _PLACES.isdisjoint(expressions.key(self.stands_for)[-1:])
        is_where_or_when = is_a_place or is_readable(self.stands_for)
        may_be_a_verb = self.kind == "files" and self.stands_for.islower()
        if self.is_a_name and not (is_where_or_when or may_be_a_verb):
            return meaning.kind != "general"  # Someone's nickname may come up in any request.
        if qualifies and is_where_or_when:
            return False
        return meaning.kind in {self.kind, self.misread_as} or {meaning.kind, self.kind} <= _WRITING

    def is_all_that_bears_on(self, question: str, explanation: str) -> bool:
        """Whether the rest of the message that explained it tells nothing that is asked for."""
        own = set(content_terms(f"{self.expression} {self.stands_for}"))
        asked = set(content_terms(question)) - own
        return not any(
            asked.intersection(content_terms(each)) and intent.chance_of("remark", each) >= SURE
            for each in sentences(explanation)
            if own.isdisjoint(content_terms(each))
        )

    def is_given_in(self, message: str) -> bool:
        meant = set(content_terms(self.stands_for)) - set(content_terms(self.expression))
        return 2 * len(meant.intersection(content_terms(message))) > len(meant)

    def bears_on(self, message: str) -> bool:
        """Not on one that gives its meaning anyway, as a second explanation does."""
        meant = set(content_terms(self.stands_for))
        if message != self.request and self.is_given_in(message):
            return False
        if self.expression:
            return any(expressions.places(self.expression, message))
        # What it is about is in both the request and the rule. One way of speaking is alike too.
        subject = _alike(meant, content_terms(self.request))
        shared = len(_alike(subject or meant, content_terms(message)))
        if not shared or message == self.request:
            return message == self.request
        is_plain = subject and shared >= min(2, len(subject) / 2)
        return bool(
            intent.likeness([message], [self.request])[0, 0] >= (RELATED if is_plain else LIKE)
        )


def _alike(ours: set[str], others: Sequence[str]) -> set[str]:
    """Those that the others have too, whole or cut short, as "inv" is."""
    long = [each for each in others if len(each) >= SHORTEST]
    return {t for t in ours if t in others or any(t.startswith(each) for each in long)}


def standing(record: Record) -> dict[int, Gloss]:
    """The newest for each expression."""
    return dict({each.subject: (seq, each) for seq, each in active(record, Gloss).items()}.values())


def glossed(
    message: str, meaning: Meaning, glossary: Mapping[int, Gloss]
) -> tuple[str, dict[int, Gloss]]:
    """The message in plain words, and the glosses that were used."""
    used, asked = dict[int, Gloss](), message
    longest_first = sorted(glossary.items(), key=lambda it: (-len(it[1].expression), -it[0]))
    for seq, each in longest_first if len(message) <= CHARACTERS else ():
        # One habit is enough, and none is needed where an expression says what is meant.
        is_wanted = (each.expression or not used) and each.bears_on(asked)
        if is_wanted and each.suits(asked, meaning) and (plain := each.applied(message)) != message:
            message, used[seq] = plain, each
    return message, used


def defined(
    carrier: Carrier, said: str, explanation: str, understood: Sequence[str]
) -> tuple[Gloss | None, list[Ending]]:
    """The model copies the meaning, and can add no word of its own.

    The expression is the first that the explaining sentence shares with what was `said`, since the
    model is apt to take a later one. Words that are `understood` already need no explaining.
    """
    if max(len(said), len(explanation)) > CHARACTERS:
        return None, []
    known = intent.everyday_terms().union(*map(content_terms, understood))
    explains = {each: chance_of_explaining(each) for each in [explanation, *sentences(explanation)]}
    is_sure = max(explains.values()) >= VERY_SURE
    parts = [each for each in sentences(explanation) if explains[each] >= SURE]
    parts = [each for each in parts if _candidates(each, said, known)] or [explanation]
    choices = [*_candidates(parts[0], said, known), HABIT]
    fields = {"expression": {"enum": choices + [NONE] * (not is_sure)}, "stands_for": prompt.STRING}
    asked = f"Said: {said}\nExplanation: {explanation}"
    found, ending = prompt.filled_in(carrier, DEFINING, asked, fields, TOKENS)
    expression, meaning = found["expression"], found["stands_for"].strip(" .")
    if expression not in choices:
        return None, [ending]
    if not _will_do(meaning, expression, said, explanation):
        opening = " ".join(parts[0].split()[:OPENING_WORDS])
        if not (is_sure and (expression == HABIT or any(expressions.places(expression, opening)))):
            return None, [ending]
        meaning = (parts[0] if expression != HABIT else explanation).strip(" .")
    gloss = Gloss("", meaning, request=said) if expression == HABIT else Gloss(expression, meaning)
    plain, misread = (intent.meaning_of(each).kind for each in (gloss.applied(said), said))
    return replace(gloss, kind=plain, misread_as=misread), [ending]


def chance_of_explaining(text: str) -> float:
    return intent.response_in(text).get("explains", 0.0)


def _candidates(explanation: str, said: str, known: set[str]) -> list[str]:
    """The first run of shared words, at each length."""
    shared = [each for each in expressions.shared(explanation, said) if _is_new(each, known)]
    first = set(content_terms(shared[0])) if shared else set()
    return [each for each in shared if first.intersection(content_terms(each))]


def _will_do(meaning: str, expression: str, said: str, explanation: str) -> bool:
    """Whether it is the owner's words, and says enough with no sentence around it."""
    meant = set(content_terms(meaning))
    if not (meant <= set(content_terms(explanation)) and meant - set(content_terms(said))):
        return False
    if expression == HABIT:
        return True
    # A bare path does not say what to do there, and a numbered or dated file is only an example.
    is_a_path = _has_a_path(meaning) and len(meaning.split()) == 1
    is_an_example = marks.file_names(meaning) and re.search(r"\d\d", meaning)
    return not (is_a_path or is_an_example or meant.issuperset(content_terms(expression)))


def _is_a_name(meaning: str) -> bool:
    is_short = len(content_terms(meaning.replace("-", ""))) <= NAME_TERMS
    return (is_short and not _has_a_path(meaning)) or is_readable(meaning)


def _has_a_path(meaning: str) -> bool:
    return "/" in meaning or marks.has_path(meaning)


def _is_new(expression: str, known: set[str]) -> bool:
    """Several words may have a meaning of their own, as "before choir" has."""
    own = content_terms(expression)
    is_known = len(expression.split()) == 1 and (known.issuperset(own) or expression.isdigit())
    return not (is_known or is_readable(expression))  # A correction must not redefine Saturday.
