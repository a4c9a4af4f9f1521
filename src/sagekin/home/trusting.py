"""The owner's feedback, and the trust and the suggestions that outcomes have earned."""

from collections.abc import Iterator

from sagekin.actions.acts import Acts, Intent
from sagekin.background.errands import Errand
from sagekin.background.inbox import Notification
from sagekin.errors import InputError
from sagekin.home.acting import Acting
from sagekin.learning import feedback, grants
from sagekin.learning.feedback import MAX_NOTE, Feedback
from sagekin.learning.grants import Suggestion
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.learning.trust import NOBODY, Mark, Reputation, Trust
from sagekin.memory import salience
from sagekin.memory.notes import Note, Said
from sagekin.memory.salience import Appraisal
from sagekin.record import Draft, Event, Record
from sagekin.turn.conversation import reply_to
from sagekin.turn.replies import Reply

ACTS_CONSIDERED = 500


class Trusting(Acting):
    def feedback(self, seq: int, good: bool, note: str = "") -> int:
        """Judge a reply, an act or a notification. Returns the feedback's seq."""
        if len(note) > MAX_NOTE:
            raise InputError(f"A note on feedback has at most {MAX_NOTE:,} characters.")
        with self.record.writing():
            judged = self._judged(self.record.event(seq))
            return give(self.record, judged, Feedback(good, note))

    def trust(self) -> list[Reputation]:
        return Trust(self.record).reputations()

    def suggestions(self) -> list[Suggestion]:
        """Grants that would spare the owner approvals which are always given. None is made."""
        acts = Acts(self.record).last(ACTS_CONSIDERED)
        return [
            suggestion
            for suggestion, last in grants.suggested(acts)
            if last.approval and self._would_ask(last.intent)
        ]

    def _would_ask(self, intent: Intent) -> bool:
        try:
            return self.gate.check(intent).verdict == "ask"
        except InputError:  # The tool is gone.
            return False

    def _judged(self, event: Event) -> Event:
        """A notice from a sensor is judged for its salience, and any other for its reply."""
        if event.body is None:
            raise InputError(f"#{event.seq} was forgotten.")
        cause = event
        if cause.kind == Notification.KIND and cause.parents:
            cause = self.record.event(cause.parents[0])
        if cause.kind == Errand.KIND and cause.actor == "sensor":
            cause = self.record.event(cause.parents[0])
        if cause.kind == Note.KIND:
            with self.record.reading() as db:
                cause = self.record.event(salience.appraisal_of(db, cause.seq) or cause.seq)
        if cause.kind in {Said.KIND, Errand.KIND}:
            cause = reply_to(self.record, cause.seq) or cause
        if cause.kind not in {Reply.KIND, Intent.KIND, Appraisal.KIND}:
            raise InputError(
                f"#{event.seq} ({event.kind}) is no decision of the agent's. Give the number of a "
                "reply, an act, or a notification of something that it noticed or did."
            )
        return cause


def give(record: Record, judged: Event, verdict: Feedback, inferred_from: int | None = None) -> int:
    """Keep a verdict, with all that follows from it for trust and for procedures."""
    parents = (judged.seq, inferred_from) if inferred_from else (judged.seq,)
    with record.writing():
        given = record.add(Draft(verdict, "owner", parents=parents))
        Trust(record).testify(_marks(record, judged, verdict.good), (given.seq,), judged.seq)
        if verdict.good and judged.holds(Reply) and "procedures" not in judged.read(Reply).without:
            Repertoire(record).learn_from(judged.parents[0])
    return given.seq


def _marks(record: Record, judged: Event, good: bool) -> Iterator[Mark]:
    if judged.kind == Intent.KIND:
        yield Mark(judged.read(Intent).tool, "tool", "valuation", good)
    elif judged.kind == Reply.KIND:
        reply = judged.read(Reply)
        if reply.carrier.model != NOBODY:
            yield Mark(reply.carrier.model, "carrier", "valuation", good)
        yield from feedback.of_sources(record.get(reply.cites), true=good)
        for done in reply.refinements:
            if done.doubts or not set(done.added).isdisjoint(reply.cites):
                yield Mark(done.specialist, "specialist", "valuation", good != bool(done.doubts))
