"""The chores that a request asks for: where it parts, and which kind of chore each part is."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sagekin.language import intent
from sagekin.language.intent import READ_CHARACTERS, SURE

MOST_PARTS, MOST_JOINTS = 5, 12
POSSIBLE = 0.15
ASIDE, UNKNOWN = "aside", "unknown"
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)"""
_AND = "and|then|und|et|y|e|en"
_JOINT = re.compile(rf"{_QUOTED}|(?P<mark>[,;.?!]\s+|\n+)|\s(?P<word>(?=(?:{_AND}) ))")


@dataclass(frozen=True)
class Chore:
    words: str
    chances: dict[str, float]
    """Of each label in `examples/chores` that it could be, the likeliest first."""

    @classmethod
    def of(cls, words: str) -> "Chore":
        """What is only an aside is no chore, so it is judged among the others."""
        chances = intent.chores_of(words := words.strip(" ,;\n"))
        rest = sum(p for kind, p in chances.items() if kind != ASIDE)
        kept = {kind: round(p / rest, 2) for kind, p in chances.items() if kind != ASIDE}
        return cls(words, kept or ({UNKNOWN: 0.0} if chances else {}))

    @property
    def clauses(self) -> int:
        return 1 + sum(bool(each.lastgroup) for each in _JOINT.finditer(self.words))

    def also(self, kind: str) -> "Chore":
        if not kind or kind == self.kind:
            return self
        halved = {other: p / 2 for other, p in self.chances.items() if other != kind}
        return Chore(self.words, {kind: (1 + self.chances.get(kind, 0.0)) / 2, **halved})

    @property
    def kind(self) -> str:
        return next(iter(self.chances), "")

    @property
    def chance(self) -> float:
        return self.chances.get(self.kind, 0.0)


def chores_in(request: str) -> list[Chore]:
    """It parts only where a clause plainly asks for a chore unlike the one before.

    A reason, a condition or a warning, such as "don't delete anything", stays with its neighbour.
    """
    text = request[:READ_CHARACTERS]
    joints = [each.end() for each in _JOINT.finditer(text) if each.lastgroup][:MOST_JOINTS]
    starts, kinds = [0], list[str]()
    for start, end in pairwise([0, *joints, len(text)]):
        if (kind := _asked_for(text[start:end], SURE)) and kind not in kinds[-1:]:
            first = "" if kinds else _asked_for(text[:start], POSSIBLE)
            # A complaint is too easily taken for an order to delete its cause.
            kinds += [first] * (first not in {"", kind, "delete"})
            if (kinds[-1:], kind) == (["folder"], "sort"):  # Sorting makes its own folders.
                kinds.pop()
            else:
                starts += [start] * bool(kinds)
            kinds.append(kind)
    bounds = pairwise([*starts[:MOST_PARTS], len(text)])
    chores = [Chore.of(text[start:end]) for start, end in bounds]
    # Read with its asides, a part may seem to be something else, so both readings count.
    return [each.also(kind) for each, kind in zip(chores, kinds or [""], strict=False)]


def _asked_for(clause: str, least: float) -> str:
    chances = intent.chores_of(clause.strip(" ,;\n")) if len(clause.split()) > 2 else {}
    kind, chance = next(iter(chances.items()), ("", 0.0))
    return kind if kind != ASIDE and chance >= least and chances.get(ASIDE, 0) < POSSIBLE else ""
