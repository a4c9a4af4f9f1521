"""The chores that a request asks for: where it parts, and which kind of chore each part is."""

import re
from dataclasses import dataclass

from sagekin.language import intent
from sagekin.language.intent import READ_CHARACTERS, SURE

MOST_PARTS, MOST_JOINTS = 5, 12
POSSIBLE = 0.1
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
        chances = intent.chores_of(words.strip(" ,;\n")).items()
        return cls(words.strip(" ,;\n"), {kind: p for kind, p in chances if p >= POSSIBLE})

    @property
    def kind(self) -> str:
        return next(iter(self.chances), "")

    @property
    def chance(self) -> float:
        return self.chances.get(self.kind, 0.0)


def chores_in(request: str) -> list[Chore]:
    """It parts only between two clauses that are plainly different chores."""
    text = request[:READ_CHARACTERS]
    joints = [each.end() for each in _JOINT.finditer(text) if each.lastgroup][:MOST_JOINTS]
    ends, start, found = [*joints, len(text)], 0, list[Chore]()
    for at, joint in enumerate(joints):
        if len(found) == MOST_PARTS - 1:
            break
        before = Chore.of(text[start:joint])
        # The next clause may be too short to tell by, as in "the jpgs and pngs go to Photos".
        after = next(
            (
                each
                for end in ends[at + 1 : at + 3]
                if _stands_alone(each := Chore.of(text[joint:end]))
            ),
            None,
        )
        if after and before.kind != after.kind and _stands_alone(before):
            found.append(before)
            start = joint
    return [*found, Chore.of(text[start:])]


def _stands_alone(clause: Chore) -> bool:
    """Not a remark that only gives the reason, such as "my downloads are a mess"."""
    is_said = intent.chance_of("remark", clause.words) >= SURE / 2
    return clause.chance >= SURE and len(clause.words.split()) > 2 and not is_said
