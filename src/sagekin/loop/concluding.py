"""What a turn teaches: how salient its message was, who did well in it, and its episode."""

import time
from collections.abc import Iterator
from dataclasses import replace

from sagekin.background.attention import texts
from sagekin.language import verbs
from sagekin.language.questions import is_question
from sagekin.language.urgency import urgency
from sagekin.language.words import sentences
from sagekin.learning.episodes import Episode, EpisodeStep
from sagekin.learning.policies import PROCEDURE
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.learning.trust import Mark, Trust
from sagekin.memory import conflicts, salience
from sagekin.memory.recall import Recall
from sagekin.memory.salience import Appraisal, Scores
from sagekin.record import Draft, Record
from sagekin.record.events import origin_after
from sagekin.turn.replies import WAITING, Answer, Reply, Turn
from sagekin.turn.steps import Step

REQUEST_CHARACTERS, RESULT_CHARACTERS = 2000, 4000


def appraise(record: Record, index: Recall, turn: Turn) -> None:
    """The owner is always attended. The score decides what is consolidated and recalled first."""
    text = turn.said.text[: texts.READ_CHARACTERS]
    states = turn.is_the_owners and not all(map(is_question, sentences(text)))
    if not states or {"salience", "memory"} & turn.without or not (embedder := index.encoder()):
        return
    vector = embedder.embed([text])[0]
    nearest = index.nearest(vector, [item.seq for item in turn.recalled])
    with record.reading() as db:
        conflict = conflicts.contradicts(db, text, record.clock().date(), by_owner=True)
    scores = Scores(
        novelty=texts.NOVELTY_SHARE * texts.novelty(nearest),
        arousal=urgency(vector, embedder.embed),
        conflict=float(conflict),
    )
    score = salience.combined(scores, salience.weights_after([]))
    appraisal = Appraisal.rounded("owner", scores, score, 0, 1, 0, wakes=True)
    record.add(Draft(appraisal, "agent", "agent", parents=(turn.heard.seq,)))


def keep_episode(record: Record, turn: Turn, answer: Answer) -> None:
    """An act that the law denied, or a reply that was cut short, says nothing of the route."""
    chosen = next((each for each in turn.options if each.route == turn.route), None)
    statuses = {step.status for step in turn.steps}
    if not chosen or answer.finish not in {"stop", WAITING} or statuses & {"denied", "unknown"}:
        return
    seconds = round(time.perf_counter() - turn.started, 2)
    used = bool(answer.cites) and not turn.warning
    episode = Episode(turn.route, turn.context, chosen.chance, used, seconds)
    origins = [act.intent.origin for act in turn.task.acts] if turn.task else []
    if turn.is_task:
        cause, steps = _cause(turn), turn.steps
        origins += [
            step.act.outcome.origin for step in steps if cause and step.act and step.act.outcome
        ]
        episode = replace(
            episode,
            ok=None if answer.finish == WAITING else not cause,
            request=turn.said.text[:REQUEST_CHARACTERS] if turn.stands_alone else "",
            deeds=tuple(_deed(step, is_last=step is steps[-1]) for step in steps if step.act),
            cause=cause,
            procedure=turn.procedure if turn.route == PROCEDURE else None,
        )
    origin = origin_after([turn.heard.origin, *origins])
    record.add(Draft(episode, origin, "agent", parents=(turn.heard.seq, answer.seq)))
    if episode.ok and episode.request and "procedures" not in turn.without:
        Repertoire(record).learn_from(turn.heard.seq)


def _cause(turn: Turn) -> str:
    """Why a task failed, or nothing. A procedure fails by any step, even if the model made good."""
    judged = turn.steps if turn.route == PROCEDURE else turn.steps[-1:]
    if failed := next((step for step in judged if step.status == "failed"), None):
        return f"{failed.call.name} {failed.subject}: {failed.text[-200:]}"
    if turn.task and turn.task.stopped:
        return turn.task.stopped
    idle = verbs.changes_asked(turn.said.text) and not any(step.changed for step in turn.steps)
    return "nothing was changed" if idle else ""


def _deed(step: Step, *, is_last: bool) -> EpisodeStep:
    """No choice came of the last result, so its words are left out, and cannot taint."""
    kind = "change" if step.is_deed else "reach" if step.changed else "look"
    result = "" if is_last and not step.is_deed else (step.act and step.act.result) or ""
    return EpisodeStep(
        step.call.name, step.call.args, kind, result[:RESULT_CHARACTERS], step.status == "failed"
    )


def testify(record: Record, turn: Turn, seq: int) -> None:
    Trust(record).testify(_marks(turn, record.event(seq).read(Reply)), (seq,))


def _marks(turn: Turn, reply: Reply) -> Iterator[Mark]:
    """A specialist earns by what came of its work, never by its own report of convergence."""
    model = reply.carrier.model
    if turn.task and turn.task.model and turn.task.acts and reply.ending.finish == "stop":
        yield Mark(model, "carrier", "validity", not turn.task.stopped)
    for done in reply.refinements:
        if done.broke or done.added:
            used = not set(done.added).isdisjoint(reply.cites)
            yield Mark(done.specialist, "specialist", "validity", used)
        if done.specialist == "checking":
            yield Mark(model, "carrier", "veracity", not done.doubts)
