"""Hypotheses: a claim, an experiment that could refute it, and what came of running that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sagekin.actions.acts import Act, Acts
from sagekin.actions.gateway import Gateway
from sagekin.errors import InputError
from sagekin.language.words import content_terms
from sagekin.learning.experiments import Beliefs
from sagekin.record import Draft, Event, Record
from sagekin.record.events import is_foreign, origin_after

Status = Literal["open", "supported", "refuted"]
SUPPORT = 0.9
"""The share of the evidence that a supported one has for it."""
ALIKE = 0.75
CONSIDERED = 1000


@dataclass(frozen=True)
class Hypothesis:
    """If `claim` is true, the result of that act holds `prediction`.

    One that was mined from steps already taken starts with their counts.
    """

    KIND: ClassVar[str] = "hypothesis"
    question: str
    claim: str
    tool: str
    args: dict[str, Any]
    prediction: str
    held: int = 0
    failed: int = 0
    kind: str = ""
    repair: str = ""
    """If it is an inquiry's: the command that should mend the fault, and the kind of that."""

    @property
    def can_fail(self) -> bool:
        """Not if it predicts nothing, or its program only prints the prediction."""
        program = " ".join(map(str, self.args.values()))
        only_prints = re.match(r"\s*(?:echo|printf)\b[^$`|&;]*$", program)
        return bool(self.prediction.strip() and program.strip()) and not only_prints

    def repeats(self, other: "Hypothesis") -> bool:
        ours, theirs = set(content_terms(self.claim)), set(content_terms(other.claim))
        same_test = (self.args, self.prediction.lower()) == (other.args, other.prediction.lower())
        return same_test or len(ours & theirs) >= ALIKE * len(ours | theirs)

    def is_borne_out(self, result: str) -> bool:
        return " ".join(self.prediction.lower().split()) in " ".join(result.lower().split())


@dataclass(frozen=True)
class Experiment:
    """Its parent is the hypothesis. The act's recorded outcome is the evidence."""

    KIND: ClassVar[str] = "experiment"
    act: int


@dataclass(frozen=True)
class Weighed:
    """`bearing_out` and `against` are the acts that tested it."""

    seq: int
    hypothesis: Hypothesis
    bearing_out: tuple[int, ...]
    against: tuple[int, ...]
    status: Status


def add(record: Record, hypothesis: Hypothesis, parents: tuple[int, ...]) -> int:
    origin = origin_after(event.origin for event in record.get(parents))
    return record.add(Draft(hypothesis, origin, "agent", parents=parents)).seq


def mined(record: Record, condition: str, effect: str, held: int, failed: int) -> None:
    claim, args = f"{condition}: {effect}", {"moves": condition}
    add(record, Hypothesis("What do actions do?", claim, "play", args, effect, held, failed), ())


def suppose(record: Record, claim: str, command: str, prediction: str) -> int:
    """The owner's own hypothesis."""
    idea = Hypothesis("", claim.strip(), "run", {"command": command}, prediction)
    if not (idea.claim and idea.can_fail):
        raise InputError("A hypothesis needs a claim, and a check whose prediction could fail.")
    return record.add(Draft(idea, "owner")).seq


def experiment(record: Record, gateway: Gateway, seq: int) -> Act:
    event = record.event(seq)
    idea = event.read(Hypothesis)
    intent = gateway.intent(idea.tool, idea.args, "owner", is_foreign(event.origin))
    tested(record, seq, act := gateway.submit(intent, [seq]))
    return act


def tested(record: Record, seq: int, act: Act) -> None:
    record.add(Draft(Experiment(act.seq), "agent", "agent", parents=(seq,)))


def weighed(record: Record) -> list[Weighed]:
    """The newest, oldest first."""
    tests: dict[int, list[int]] = {}
    for event in record.last(CONSIDERED, Experiment.KIND):
        if event.body:
            tests.setdefault(event.parents[0], []).append(event.read(Experiment).act)
    events = (each for each in record.last(CONSIDERED, Hypothesis.KIND) if each.body)
    return [_weighed(record, event, tests.get(event.seq, [])) for event in events]


def beliefs(every: Sequence[Weighed]) -> Beliefs[str]:
    """How often each kind of repair has worked."""
    found = Beliefs[str]()
    for each in every:
        for has_held in [True] * len(each.bearing_out) + [False] * len(each.against):
            found.note(each.hypothesis.kind, changed=has_held, gain=has_held)
    return found


def _weighed(record: Record, event: Event, tests: list[int]) -> Weighed:
    hypothesis, bearing_out, against = event.read(Hypothesis), list[int](), list[int]()
    for number in tests:
        try:
            result = Acts(record).get(number).result
        except InputError:  # It was forgotten.
            continue
        if result is not None:
            (bearing_out if hypothesis.is_borne_out(result) else against).append(number)
    held, failed = hypothesis.held + len(bearing_out), hypothesis.failed + len(against)
    status: Status = "supported" if held >= SUPPORT * (held + failed) else "refuted"
    status = status if held + failed else "open"
    return Weighed(event.seq, hypothesis, tuple(bearing_out), tuple(against), status)
