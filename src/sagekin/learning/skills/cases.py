"""Test cases for a skill, running them on a model, and comparing two runs."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from math import comb, sqrt
from pathlib import Path
from typing import ClassVar

import msgspec

from sagekin.errors import InputError
from sagekin.language import remarks
from sagekin.learning.skills import limits, lines
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request
from sagekin.record import Draft, Record

CASES = "cases.jsonl"
NO_SKILL = "You are a helpful assistant."
MAX_CHECKS = 1000
MAX_CHECKED = 20_000
"""Characters in all the checks of a case."""
_KEYS = ("question", "expect", "reject", "held_out", "observation")
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
_Z = 1.96
_QUOTE = re.compile(r"""(?<!\w)(?:"([^"]+)"|“([^“”]+)”|'([^']+)'|`([^`]+)`)(?!\w)""")


@dataclass(frozen=True)
class Case:
    """A right answer holds each of `expect` and none of `reject`, as whole words in any case.

    One between slashes is a regular expression. No model that proposes edits sees a held-out case.
    """

    question: str
    expect: tuple[str, ...] = ()
    reject: tuple[str, ...] = ()
    held_out: bool = False
    observation: str = ""

    def __post_init__(self) -> None:
        checks = (*self.expect, *self.reject)
        if not (self.question.strip() and checks and all(map(str.strip, checks))):
            raise InputError(
                "A case needs a question, and words that a right answer has (--expect) or lacks "
                "(--reject)."
            )
        if len(checks) > MAX_CHECKS or sum(map(len, checks)) > MAX_CHECKED:
            raise InputError(
                f"A case has at most {MAX_CHECKS:,} checks, of {MAX_CHECKED:,} characters in all."
            )
        self.passes("")

    @classmethod
    def observed(
        cls, question: str, observation: str, expect: Sequence[str], reject: Sequence[str]
    ) -> "Case":
        """With no checks given, they are read from quotes, as in: should say "A", not "B"."""
        wanted, unwanted = list(expect), list(reject)
        for quote in [] if expect or reject else _QUOTE.finditer(observation):
            lead_up = observation[max(0, quote.start() - 200) : quote.start()]
            side = unwanted if remarks.introduces_the_unwanted(lead_up) else wanted
            side.append(next(filter(None, quote.groups())))
        if not (wanted or unwanted):
            raise InputError(
                'Say what a right answer has, with --expect WORDS or in quotes: should say "A".'
            )
        return cls(question, tuple(wanted), tuple(unwanted), observation=observation)

    def passes(self, answer: str) -> bool:
        found = [_holds(answer, check) for check in (*self.expect, *self.reject)]
        return found == [True] * len(self.expect) + [False] * len(self.reject)


def _holds(answer: str, check: str) -> bool:
    from sagekin.actions.tools import patterns

    if len(check) > 2 and check[0] == check[-1] == "/":
        pattern = check[1:-1]
    else:
        answer, words = _as_typed(answer), r"\s+".join(map(re.escape, _as_typed(check).split()))
        pattern = rf"(?:(?<![a-z0-9])|(?![a-z0-9])){words}(?:(?![a-z0-9])|(?<![a-z0-9]))"
    try:
        return bool(patterns.compiled(pattern).search(answer.strip(), timeout=2))
    except (ValueError, TimeoutError, RuntimeError, MemoryError) as error:
        raise InputError(f"The pattern {check[:80]} cannot be used: {error}.") from None


def _as_typed(text: str) -> str:
    """Without what an editor or a model changes unasked: curly quotes, and how accents are held."""
    return unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)


def _fields(line: lines.Line) -> lines.Line:
    """Other keys are passed over, but not a misspelt one, which would drop a check unseen."""
    fields, absent = {}, [key for key in _KEYS if key not in line]
    for key, value in line.items():
        name = re.sub(r"[ -]|(?<=held)(?=out)", "_", key.strip().lower())
        if name in {"expect", "reject"} and value not in (None, ""):
            listed = value if isinstance(value, list) else [value]
            fields[name] = [str(each) if type(each) is int else each for each in listed]
        elif name in _KEYS and value not in (None, ""):
            fields[name] = value
        elif name not in _KEYS and (meant := get_close_matches(name[:40], absent, 1, 0.8)):
            raise InputError(f"A case has no {key[:40]!r}. Did you mean {meant[0]!r}?")
    return fields


def read(file: Path) -> list[Case]:
    """A later case for the same question replaces an earlier one."""
    found = {}
    for number, line in lines.numbered(lines.content(file), file):
        try:
            case = msgspec.convert(_fields(line), Case, strict=False)
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"{file}:{number}: {error}") from None
        found[case.question] = case
    return list(found.values())


def messages(body: str, question: str) -> tuple[Message, Message]:
    """How a skill is put to a model, in use and on trial alike."""
    return Message("system", prompt.plain(body.strip() or NO_SKILL)), Message(
        "user", prompt.plain(question)
    )


@dataclass(frozen=True)
class Trial:
    """One answer to a case. Decoding is greedy, so `key` need never be run again."""

    KIND: ClassVar[str] = "skill-trial"
    key: str
    answer: str
    finish: str


class Bench:
    def __init__(
        self, record: Record, carrier: Carrier, folder: Path, on_trial: Callable[[], object]
    ) -> None:
        """Answers get the limit that the skill in `folder` would. One that is cut off fails."""
        self._record = record
        self._carrier = carrier
        self._on_trial = on_trial
        self.model = carrier.describe()
        self._limit = limits.choose(folder, None, None, self.model.context // 2)[0]
        # A model that is known only by its name may have changed since.
        pages = record.pages(Trial.KIND) if self.model.weights_sha256 else ()
        trials = (event.read(Trial) for page in pages for event in page if event.body)
        self._known = {trial.key: trial for trial in trials}

    def run(self, body: str, cases: Sequence[Case]) -> list[bool]:
        trials = [self.trial(body, case.question) for case in cases]
        return [
            trial.finish == "stop" and case.passes(trial.answer)
            for trial, case in zip(trials, cases, strict=True)
        ]

    def trial(self, body: str, question: str) -> Trial:
        key = hashlib.sha256(
            msgspec.json.encode([self.model, self._limit, body, question])
        ).hexdigest()
        if key not in self._known:
            # With no prefix, a candidate's KV cache is not saved over a useful one.
            answer, ending = prompt.deliver(
                self._carrier, Request((), messages(body, question), self._limit)
            )
            self._known[key] = Trial(key, answer, ending.finish)
            self._record.add(Draft(self._known[key], "document", "agent"))
            self._on_trial()
        return self._known[key]


@dataclass(frozen=True)
class Gain:
    """A paired difference in points, with its 95% interval (Agresti and Min).

    It is `measurable` only if an exact two-sided sign test agrees, since cases are often few.
    """

    points: float
    low: float
    high: float
    fixed: int
    broken: int
    measurable: bool

    @classmethod
    def between(cls, before: Sequence[bool], after: Sequence[bool]) -> "Gain":
        pairs = list(zip(before, after, strict=True))
        fixed, broken, padded = (
            pairs.count((False, True)),
            pairs.count((True, False)),
            len(pairs) + 2,
        )
        middle = (fixed - broken) / padded
        spread = _Z * sqrt(fixed + broken + 1 - (fixed - broken) ** 2 / padded) / padded
        tail = sum(comb(fixed + broken, k) for k in range(min(fixed, broken) + 1))
        shares = ((fixed - broken) / len(pairs), max(-1, middle - spread), min(1, middle + spread))
        points, low, high = (round(100 * share, 1) for share in shares)
        return cls(points, low, high, fixed, broken, 2 * tail / 2 ** (fixed + broken) < 0.05)

    @property
    def verdict(self) -> str:
        if not self.measurable:
            return "no measurable gain"
        return "a gain" if self.points > 0 else "a loss"
