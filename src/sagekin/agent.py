"""The loop that every message goes through, and the public Agent."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from sagekin.actions.acts import Intent
from sagekin.background import orders
from sagekin.bare import Bare
from sagekin.errors import InputError, ModelError, SagekinError
from sagekin.home.inward import switched_off
from sagekin.loop import arbitrating, attending, authorizing, concluding, deciding, witnessing
from sagekin.loop.composing import compose
from sagekin.loop.observing import observe
from sagekin.loop.recalling import Recalling
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Ending, ToolCall
from sagekin.models.meter import Presence
from sagekin.offstage import Offstage
from sagekin.record import Event, disk
from sagekin.reports import explanations
from sagekin.reports.explanations import Account, Explanation
from sagekin.turn import conversation, replies
from sagekin.turn.replies import REPLY_TOKENS, Answer, Channel, Turn, checked_parts
from sagekin.turn.steps import Step, report

OnText = Callable[[str], object]


class Agent(Offstage, Bare):
    """A home with a model to speak for it. Get one from `Agent.open`."""

    def ask(
        self,
        text: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        max_tokens: int = REPLY_TOKENS,
        on_text: OnText = lambda piece: None,
        via: Channel | None = None,
    ) -> Answer:
        """Answer a message, acting if it calls for that. `on_text` streams the reply.

        The message is kept whatever happens next. Ctrl-C ends the reply, and keeps that too.
        """
        with Presence(self.home).held():
            parts = checked_parts(without)
            turn = observe(self, text, via or Channel(), parts, new, max_tokens)
            return self._loop(turn, on_text)

    def resume(
        self, *, on_text: OnText = lambda piece: None, via: Channel | None = None
    ) -> list[Answer]:
        """Go on with each task that was waiting for an act that has since been carried out."""
        with disk.explained(), disk.locked(self.home / "resume.lock"), Presence(self.home).held():
            paused = conversation.paused(self.record, lambda seq: self.gate.act(seq).status)
            return [self._loop(replace(turn, via=via or turn.via), on_text) for turn in paused]

    def run_errand(
        self,
        errand: Event,
        without: Collection[str],
        max_tokens: int,
        must_yield: Callable[[], bool] | None = None,
        on_text: OnText = lambda piece: None,
    ) -> Answer:
        """The same loop, for a message from a schedule, an order, a sensor or a tutor."""
        turn = Turn(errand, replies.said_in(errand), checked_parts(without), max_tokens, must_yield)
        return self._loop(turn, on_text)

    def why(self, seq: int | None = None) -> Explanation | Account:
        """What drove a reply, an act or a notification: the last reply, unless `seq` is given."""
        return explanations.explain(self.record, self.index, seq)

    def _loop(self, turn: Turn, on_text: OnText) -> Answer:
        """The steps that follow `observe`. A task recalls through a tool, as one of its acts."""
        with _assuring_it_is_kept(turn):
            self._attend(turn)
            with _keeping_what_was_done(turn):
                while call := self._decide(turn):
                    if intended := self._authorize(turn, call):
                        self._act(turn, call, *intended)
                memory = self._recall(turn)
                self._reply(turn, memory, on_text)
            answer = self._witness(turn, on_text)
            self._learn(turn, answer)
            return answer

    def _attend(self, turn: Turn) -> None:
        """Open a task if a tool bears on the message, unless it is an order for later."""
        if "metabolism" not in turn.without:
            turn.mode, turn.energy = self.mode().mode, self.energy()
        if turn.is_the_owners and orders.is_spoken(turn.said.text, self.workspace):
            turn.order = self.order(turn.said.text, said=turn.heard.seq)
            return
        attending.attend(self, turn)
        attending.take_as_correction(self, turn)
        turn.task = deciding.open_course(self, turn)

    def _decide(self, turn: Turn) -> ToolCall | None:
        with turn.timing():
            call = turn.task.choose() if turn.task else None
        if turn.task and turn.task.gave_up:
            turn.task = deciding.hand_back(self, turn, turn.task)
            return self._decide(turn)
        return call

    def _authorize(self, turn: Turn, call: ToolCall) -> tuple[Intent, list[int]] | None:
        """The call as the law will see it: who asks, in what mode, and after reading what."""
        assert turn.task
        if "metabolism" not in turn.without:
            turn.mode = self.mode().mode  # A crisis may have begun since the task did.
        if refusal := turn.task.objection(call):
            turn.task.took(Step(call, refusal=refusal))
            return None
        return authorizing.intended(self, turn, turn.task, call)

    def _act(self, turn: Turn, call: ToolCall, intent: Intent, read: list[int]) -> None:
        """The gate rules on the intent, carries it out if it may, and records what came of it."""
        assert turn.task
        try:
            with switched_off(turn.without):
                step = Step(call, self._submit(intent, read))
        except InputError as error:
            step = Step(call, refusal=str(error))
        turn.task.took(step)

    def _recall(self, turn: Turn) -> Recalling:
        memory = Recalling(self.record, self.index, turn)
        if not (turn.order or turn.has_acted):
            memory.recall()
            arbitrating.for_an_answer(self, turn)
        return memory

    def _reply(self, turn: Turn, memory: Recalling, on_text: OnText) -> None:
        """Answer from the task's results or, if nothing was done, from what was recalled."""

        def hear(piece: str) -> None:
            piece = prompt.restored(piece if turn.text else piece.lstrip())
            turn.text += piece
            on_text(piece)

        if turn.order:
            understood = self.orders()[turn.order].understood
            hear(f"Standing order #{turn.order}, while `sagekin serve` runs: {understood}")
        elif turn.task and turn.has_acted:
            turn.request = turn.task.closing(turn.max_tokens)
            hear(turn.task.said)
        else:
            carrier = deciding.carrier_for(self, turn)
            turn.request = compose(turn, carrier, self.profile, self.record.clock())
        if turn.request:
            with turn.timing():
                turn.endings.append(deciding.carrier_for(self, turn).generate(turn.request, hear))
        turn.warning = memory.check()

    def _witness(self, turn: Turn, on_text: OnText) -> Answer:
        """What was done is reported from the record, whatever the model says."""
        said, stopped = turn.text.strip(), turn.task.stopped if turn.task else ""
        done = report(turn.steps, stopped, said, turn.said.text if turn.task else "")
        if done := "\n".join(filter(None, [turn.warning, done])):
            on_text(f"\n\n{done}" if said else done)
        by_heart = turn.order or (turn.task and not turn.task.model)
        carrier = witnessing.NO_MODEL if by_heart else deciding.carrier_for(self, turn).describe()
        answer = witnessing.witness(self.record, self.index, turn, done, carrier)
        if turn.failure:
            raise turn.failure
        return answer

    def _learn(self, turn: Turn, answer: Answer) -> None:
        with self.record.writing():
            concluding.testify(self.record, turn, answer.seq)
            concluding.keep_episode(self.record, turn, answer)
        if not turn.has_acted:
            concluding.appraise(self.record, self.index, turn)


@contextmanager
def _assuring_it_is_kept(turn: Turn) -> Iterator[None]:
    try:
        yield
    except SagekinError as error:
        error.add_note(f"Your message is kept as #{turn.heard.seq}.")
        raise


@contextmanager
def _keeping_what_was_done(turn: Turn) -> Iterator[None]:
    """A turn that is cut short after it has said or done something is still witnessed."""
    try:
        yield
    except KeyboardInterrupt:
        turn.endings.append(Ending("interrupted"))
    except ModelError as error:
        if not (turn.text or turn.steps):
            raise
        turn.endings.append(Ending("error"))
        turn.failure = error
