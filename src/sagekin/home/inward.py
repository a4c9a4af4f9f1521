"""What the tools that use the agent's memory do."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from zoneinfo import ZoneInfo

from sagekin.actions.acts import MEMBER, PEER, Acts, Outcome
from sagekin.actions.tools.memory import Handler
from sagekin.actions.tools.protocol import Args, Place, Result, ToolError
from sagekin.background.schedules import MAX_JOBS, Job
from sagekin.language.excerpts import GAP, pieces
from sagekin.language.times.schedules import timing
from sagekin.language.words import content_terms, terms
from sagekin.learning import notebook
from sagekin.memory.notes import Note
from sagekin.memory.recall import Recall
from sagekin.memory.selection import Gatherer
from sagekin.record import Draft, Record
from sagekin.record.events import origin_after
from sagekin.record.settings import enact

PASSAGES, PASSAGE_CHARACTERS = 3, 400
_without = ContextVar[Collection[str]]("without", default=())


@contextmanager
def switched_off(parts: Collection[str]) -> Iterator[None]:
    """A turn's `--without` reaches these tools past the gate, to which it means nothing."""
    token = _without.set(parts)
    try:
        yield
    finally:
        _without.reset(token)


class Inward:
    def __init__(self, record: Record, index: Recall, zone: Callable[[], ZoneInfo]) -> None:
        self._zone = zone
        self._record = record
        self._index = index
        self._acts = Acts(record)

    def handlers(self) -> dict[str, Handler]:
        return {
            "recall": self.recall,
            "remember": self.remember,
            "remind": self.remind,
            "notebook_write": self.notebook_write,
            "notebook_read": self.notebook_read,
            "search_result": self.search_result,
        }

    def recall(self, args: Args, place: Place) -> Result:
        before = self._acts.get(place.act).intent.task or place.act
        if "memory" in (without := _without.get()):
            raise ToolError("Memory is switched off.")
        gatherer = Gatherer(self._record, self._index, salient="salience" not in without)
        found = gatherer.gather(args["query"], before, "", use_facts="facts" not in without)
        seqs = tuple(sorted({seq for item in found for seq in (item.seq, *item.derived_from)}))
        lines = [item.line for item in sorted(found, key=lambda item: item.time)]
        origin = origin_after(event.origin for event in self._record.get(seqs))
        return Result("\n".join(lines) or "Memory holds nothing on that.", origin, quotes=seqs)

    def remember(self, args: Args, place: Place) -> Result:
        """The note keeps the run's origin, so that it can never pass for the owner's words."""
        if not args["text"].strip():
            raise ToolError("The text is empty.")
        asker = self._acts.get(place.act).intent.asker
        note = Note(text=args["text"], speaker=PEER if asker in {PEER, MEMBER} else "agent")
        event = self._record.add(Draft(note, place.origin, "agent", parents=(place.act,)))
        return Result(f"Remembered as #{event.seq}.", "agent")

    def remind(self, args: Args, place: Place) -> Result:
        now = self._record.clock()
        times = timing(args["when"], self._zone(), now)
        job = Job.of(args["text"], args["when"], times, reminder=True)
        enact(self._record, job, MAX_JOBS, origin=place.origin, actor="agent", parents=(place.act,))
        again = f", and then {args['when']}" if times.recurs else ""
        due = f"{times.next_after(now):%A %Y-%m-%d %H:%M}"
        return Result(f"Set a reminder for {due}{again}.", "agent")

    def notebook_write(self, args: Args, place: Place) -> Result:
        notebook.write(self._record, args["name"], args["text"], place.origin, (place.act,))
        return Result(f"Wrote the page {args['name']}.", "agent")

    def notebook_read(self, args: Args, place: Place) -> Result:
        event = notebook.find(self._record, args["name"])
        origin = origin_after([event.origin])
        return Result(event.read(notebook.Page).text, origin, quotes=(event.seq,))

    def search_result(self, args: Args, place: Place) -> Result:
        """Without a number, it searches the longest result of the same task."""
        ours = self._acts.get(place.act).intent
        task = ours.task
        if "act" in args:
            acts = [self._acts.get(args["act"])]
        else:
            acts = self._acts.of_task(task) if task else self._acts.last(2)
        act = max(acts, key=lambda act: len(act.result or ""))
        if not act.outcome or (ours.asker in {PEER, MEMBER} and act.intent.asker != ours.asker):
            raise ToolError("There is no result to search.")
        wanted = set(content_terms(args["query"]) or terms(args["query"]))
        parts = list(pieces(act.outcome.text, PASSAGE_CHARACTERS))
        held = [wanted.intersection(terms(part)) for part in parts]
        rarity = {term: 1 / sum(term in found for found in held) for term in set().union(*held)}
        worth = {at: sum(map(rarity.__getitem__, found)) for at, found in enumerate(held) if found}
        best = sorted(sorted(worth, key=lambda at: -worth[at])[:PASSAGES])
        text = f"\n{GAP}\n".join(parts[at].strip() for at in best) or "Nothing in it matches."
        return Result(text, act.outcome.origin, quotes=(self._acts.seq_of(act.seq, Outcome) or 0,))
