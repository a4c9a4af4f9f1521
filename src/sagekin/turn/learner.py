"""The step `learn`: who did well in a turn, how its route turned out, and what was news."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from sagekin.language import verbs
from sagekin.learning.episodes import Episode, EpisodeStep
from sagekin.learning.policies import PROCEDURE
from sagekin.learning.trust import Mark, Trust
from sagekin.record import Draft, Event, Record
from sagekin.record.events import origin_after
from sagekin.turn.offers import OUTLINE
from sagekin.turn.recorder import Turn
from sagekin.turn.replies import WAITING, Answer, Reply
from sagekin.turn.steps import Step

REQUEST_CHARACTERS, RESULT_CHARACTERS = 2000, 4000


@dataclass(frozen=True)
class Learner:
    record: Record
    induce_procedure: Callable[[int], object]
    appraise: Callable[[Event, Sequence[int]], object]
    note_phrasing: Callable[[Turn, Answer], object]
    offer_order: Callable[[int], object]

    def learn(self, turn: Turn, answer: Answer) -> None:
        heard = turn.reading.heard
        with self.record.writing():
            reply = self.record.event(answer.seq).read(Reply)
            Trust(self.record).testify(_marks(turn, reply), (answer.seq,))
            self._keep_episode(turn, answer)
        self.note_phrasing(turn, answer)
        if heard.is_in_person and not turn.acts:
            self.appraise(heard.event, [item.seq for item in turn.script.findings.evidence])

    def _keep_episode(self, turn: Turn, answer: Answer) -> None:
        """An act that the law denied, a question back or a cut reply says nothing of the route."""
        heard, trace, steps = turn.reading.heard, turn.script.trace, turn.steps
        route, statuses = trace.route, {step.status for step in steps}
        chosen = next((each for each in route.options if each.route == route.name), None)
        if not chosen or answer.finish not in {"stop", WAITING} or statuses & {"denied", "unknown"}:
            return
        if answer.asks:
            return
        seconds = round(time.perf_counter() - heard.started, 2)
        used = bool(answer.cites) and not turn.speech.review.warning
        episode = Episode(route.name, route.context, chosen.chance, used, seconds)
        origins = [heard.event.origin, *(act.intent.origin for act in turn.acts)]
        if trace.is_task(turn.reading, steps):
            cause = _cause_of_failure(turn)
            made = [step for step in steps if step.act and step.call.name != OUTLINE]
            origins += [act.outcome.origin for act in turn.acts if cause and act.outcome]
            episode = replace(
                episode,
                ok=None if answer.finish == WAITING else not cause,
                request=heard.text[:REQUEST_CHARACTERS] if turn.reading.stands_alone else "",
                deeds=tuple(_kept(step, is_last=step is steps[-1]) for step in made),
                cause=cause,
                procedure=trace.procedure if route.name == PROCEDURE else None,
            )
        parents = (heard.event.seq, answer.seq)
        self.record.add(Draft(episode, origin_after(origins), "agent", parents=parents))
        if episode.ok and episode.request:
            self.induce_procedure(heard.event.seq)
        if episode.ok and episode.request and heard.is_in_person:
            self.offer_order(heard.event.seq)


def _cause_of_failure(turn: Turn) -> str:
    """Empty for a success. A procedure fails by any step, even if the model then made good."""
    trace, steps = turn.script.trace, turn.steps
    judged = steps if trace.route.name == PROCEDURE else steps[-1:]
    if failed := next((step for step in judged if step.status == "failed"), None):
        return f"{failed.call.name} {failed.subject}: {failed.text[-200:]}"
    idle = verbs.changes_asked(turn.reading.heard.owners_words) and not any(
        step.changed for step in steps
    )
    if turn.script.not_done:
        return f"this was not done: {turn.script.not_done[0]}"
    return trace.stopped or ("nothing was changed" if idle else "")


def _kept(step: Step, *, is_last: bool) -> EpisodeStep:
    """No choice came of the last result, so its words are left out, and cannot taint."""
    kind = "change" if step.is_change else "reach" if step.changed else "look"
    result = "" if is_last and not step.is_change else (step.act and step.act.result) or ""
    return EpisodeStep(
        step.call.name, step.call.args, kind, result[:RESULT_CHARACTERS], step.status == "failed"
    )


def _marks(turn: Turn, reply: Reply) -> Iterator[Mark]:
    """A specialist earns by what came of its work, never by its own report of convergence."""
    model, trace = reply.carrier.model, turn.script.trace
    if trace.chooser and turn.acts and reply.ending.finish == "stop":
        yield Mark(model, "carrier", "validity", not trace.stopped)
    for done in reply.refinements:
        if done.broke or done.added:
            used = not set(done.added).isdisjoint(reply.cites)
            yield Mark(done.specialist, "specialist", "validity", used)
        if done.specialist == "checking":
            yield Mark(model, "carrier", "veracity", not done.doubts)
