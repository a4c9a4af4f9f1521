"""The procedures that an agent has: learning, adopting, finding and retiring them."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sagekin.errors import InputError
from sagekin.language import wording
from sagekin.language.words import content_terms
from sagekin.learning import episodes
from sagekin.learning.episodes import PastTask
from sagekin.learning.procedures import induction, matching
from sagekin.learning.procedures.procedure import REFERENCE, Procedure, Template
from sagekin.memory import instructions
from sagekin.record import Draft, Event, Record
from sagekin.record.events import origin_after
from sagekin.record.settings import active, withdraw

SUCCESSES, CONFIRMED_SUCCESSES = 3, 2
"""Of one shape, before it is induced. Fewer will do if the owner praised one of them."""
FAILURES = 2
"""In a row, to retire one. The owner's outright disapproval does so at once."""
MAX_PROCEDURES = 1000
COMPARED = 30


@dataclass(frozen=True)
class LearnedProcedure:
    """`retired` says why, and is empty for one in use."""

    seq: int
    procedure: Procedure
    taught: bool
    runs: int
    successes: int
    retired: str


class Repertoire:
    def __init__(self, record: Record) -> None:
        self._record = record

    def all(self) -> list[LearnedProcedure]:
        return [self._known(*each) for each in active(self._record, Procedure).items()]

    def find(self, request: str) -> tuple[LearnedProcedure, dict[str, str]] | None:
        """A taught one comes first. If two others would do different things, neither is found."""
        usable = self._usable(request)
        if taught := [pair for pair in usable if pair[0].taught]:
            return taught[-1]
        agree = all(
            (known.procedure.steps, values) == (usable[0][0].procedure.steps, usable[0][1])
            for known, values in usable
        )
        return usable[-1] if usable and agree else None

    def near(self, request: str) -> LearnedProcedure | None:
        """A taught one that it may mean. The model can do an induced one's work by itself."""
        kept = active(self._record, Procedure)
        taught = {e.seq: kept[e.seq] for e in self._record.get(kept) if e.actor == "owner"}
        while taught and not self._usable(request) and (seq := matching.likeliest(request, taught)):
            if not (known := self._known(seq, taught.pop(seq))).retired:
                return known
        return None

    def adopt(self, procedure: Procedure, parents: tuple[int, ...] = ()) -> int:
        """One of the owner's. It takes the place of any with the same wording, retired or not."""
        with self._record.writing():
            for seq, other in active(self._record, Procedure).items():
                if other.wording.lower() == procedure.wording.lower():
                    self.remove(seq)
            if len(active(self._record, Procedure)) >= MAX_PROCEDURES:
                raise InputError(f"{MAX_PROCEDURES:,} procedures is the limit. Remove one.")
            return self._record.add(Draft(procedure, "owner", parents=parents)).seq

    def remove(self, seq: int) -> None:
        withdraw(self._record, Procedure, seq, "procedure list")

    def _usable(self, request: str) -> list[tuple[LearnedProcedure, dict[str, str]]]:
        found = [
            (self._known(seq, each), values)
            for seq, each in active(self._record, Procedure).items()
            if (values := wording.bind(each.wording, each.slots, request)) is not None
        ]
        return [pair for pair in found if not pair[0].retired]

    def learn_from(self, task: int) -> int | None:
        """Induce one, if this message's episode is a success and there have been enough like it."""
        past = episodes.tasks(self._record)
        past_task = next((each for each in past if each.task == task), None)
        if (
            not (past_task and past_task.good)
            or past_task.episode.procedure
            or self._usable(past_task.episode.request)
        ):
            return None
        tools, alike = _tools(past_task), list[tuple[PastTask, Procedure]]()
        for other in [e for e in past if e.seq != past_task.seq and _tools(e) == tools][:COMPARED]:
            if procedure := induction.agreed(past_task.episode, other.episode):
                if not other.good:
                    break  # What came before a failure of the same steps no longer counts.
                alike.append((other, procedure))
        if not alike:
            return None
        procedure = max((each for _, each in alike), key=lambda each: len(each.slots))
        evidence = [past_task, *(other for other, _ in alike[: SUCCESSES - 1])]
        needed = CONFIRMED_SUCCESSES if any(each.judged for each in evidence) else SUCCESSES
        if len(evidence) < needed or not self._is_welcome(procedure, past_task.episode.request):
            return None
        events = self._record.get(each.seq for each in evidence)
        # Its steps hold no words that were read, so it is only as foreign as its requests were.
        origin = origin_after(
            each.origin for each in self._record.get(e.parents[0] for e in events)
        )
        parents = tuple(event.seq for event in events)
        return self._record.add(Draft(procedure, origin, "agent", parents=parents)).seq

    def _is_welcome(self, procedure: Procedure, request: str) -> bool:
        """Not if it cannot read its own request, nor if the owner has removed the like."""
        kept = active(self._record, Procedure)
        ever = (
            event for page in self._record.pages(Procedure.KIND) for event in page if event.body
        )
        removed = [event.read(Procedure).steps for event in ever if event.seq not in kept]
        reads = wording.bind(procedure.wording, procedure.slots, request) is not None
        is_back = any(_may_do_the_same(procedure.steps, steps) for steps in removed)
        return reads and not is_back and len(kept) < MAX_PROCEDURES

    def _known(self, seq: int, procedure: Procedure) -> LearnedProcedure:
        event, runs = self._record.event(seq), episodes.tasks(self._record, procedure=seq)
        taught, retired = event.actor == "owner", ""
        if any(run.faulted for run in runs):
            retired = "you refused, undid or faulted a run"
        elif [run.good for run in runs[:FAILURES]] == [False] * FAILURES:
            retired = f"it failed {FAILURES} times in a row. {runs[0].episode.cause}".strip()
        elif not taught:
            retired = self._outdated(event, procedure)
        return LearnedProcedure(
            seq, procedure, taught, len(runs), sum(run.good for run in runs), retired
        )

    def _outdated(self, event: Event, procedure: Procedure) -> str:
        """Why what it was induced from no longer holds, if so."""
        if any(each.faulted for each in episodes.among(self._record, event.parents)):
            return "you undid or faulted a task that it was induced from"
        args = [str(value) for step in procedure.steps for value in step.args.values()]
        terms = set(content_terms(REFERENCE.sub(" ", " ".join([procedure.wording, *args]))))
        for seq, text in instructions.in_force(self._record).items():
            if seq > event.seq and terms.intersection(content_terms(text)):
                return f"your instruction #{seq} is newer, and may bear on it"
        return ""


def _may_do_the_same(ours: Sequence[Template], theirs: Sequence[Template]) -> bool:
    """Whether either is the other with some slots filled in."""

    def covers(wide: object, narrow: object) -> bool:
        pieces = REFERENCE.sub("\0", str(wide)).split("\0")
        return fnmatchcase(str(narrow).rstrip("/"), "*".join(map(glob.escape, pieces)).rstrip("/"))

    return len(ours) == len(theirs) and all(
        (one.tool, one.args.keys()) == (other.tool, other.args.keys())
        and all(
            covers(it, other.args[k]) or covers(other.args[k], it) for k, it in one.args.items()
        )
        for one, other in zip(ours, theirs, strict=True)
    )


def _tools(past_task: PastTask) -> list[str]:
    return [step.tool for step in past_task.episode.deeds if not step.failed]
