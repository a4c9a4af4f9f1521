"""What a turn teaches: how salient its message was, and who did well or badly in it."""

from collections.abc import Iterator

from sagekin.attention import salience, texts
from sagekin.attention.salience import Appraisal, Scores
from sagekin.learning.trust import Mark, Trust
from sagekin.memory import conflicts
from sagekin.memory.notes import Said, is_question, sentences
from sagekin.memory.recall import Recall
from sagekin.record import Draft, Record
from sagekin.turns import Reply, Turn


def appraise(record: Record, index: Recall, turn: Turn) -> None:
    """The owner is always attended. The score decides what is consolidated and recalled first."""
    text = turn.said.text[: texts.READ_CHARACTERS]
    states = turn.heard.kind == Said.KIND and not all(map(is_question, sentences(text)))
    if not states or {"salience", "memory"} & turn.without or not (embedder := index.encoder()):
        return
    vector = embedder.embed([text])[0]
    nearest = index.nearest(vector, [item.seq for item in turn.recalled])
    with record.reading() as db:
        conflict = conflicts.contradicts(db, text, record.clock().date(), by_owner=True)
    scores = Scores(
        novelty=texts.NOVELTY_SHARE * texts.novelty(nearest),
        arousal=texts.urgency(vector, texts.anchors(embedder.embed)),
        conflict=float(conflict),
    )
    score = salience.combined(scores, salience.weights_after([]))
    appraisal = Appraisal.rounded("owner", scores, score, 0, 1, 0, wakes=True)
    record.add(Draft(appraisal, "agent", "agent", parents=(turn.heard.seq,)))


def testify(record: Record, turn: Turn, seq: int) -> None:
    Trust(record).testify(_marks(turn, record.event(seq).read(Reply)), (seq,))


def _marks(turn: Turn, reply: Reply) -> Iterator[Mark]:
    """A specialist earns by what came of its work, never by its own report of convergence."""
    model = reply.carrier.model
    if turn.task and turn.task.acts and reply.ending.finish == "stop":
        yield Mark(model, "carrier", "validity", not turn.task.stopped)
    for done in reply.refinements:
        if done.broke or done.added:
            used = not set(done.added).isdisjoint(reply.cites)
            yield Mark(done.specialist, "specialist", "validity", used)
        if done.specialist == "checking":
            yield Mark(model, "carrier", "veracity", not done.doubts)
