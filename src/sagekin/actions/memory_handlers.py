"""What the tools `recall`, `remember` and `search_result` do."""

from sagekin.actions.acts import MEMBER, PEER, Acts, Outcome
from sagekin.actions.tools.protocol import Args, Place, Result, ToolError
from sagekin.language.excerpts import GAP, pieces
from sagekin.language.words import content_terms, terms
from sagekin.memory.lookup import Selector
from sagekin.memory.notes import Note
from sagekin.record import Draft, Record
from sagekin.record.events import origin_after

PASSAGES, PASSAGE_CHARACTERS = 3, 400


class MemoryHandlers:
    def __init__(self, record: Record, selector: Selector) -> None:
        self._record = record
        self._selector = selector
        self._acts = Acts(record)

    def recall(self, args: Args, place: Place) -> Result:
        before = self._acts.get(place.act).intent.task or place.act
        found = self._selector.select(args["query"], before)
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


def recall_nothing(args: Args, place: Place) -> Result:
    raise ToolError("Memory is switched off.")
