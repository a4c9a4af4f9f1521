"""The loop that every message goes through, and the public Agent."""

from collections.abc import Callable, Collection

from sagekin import disk, turns, witnessing
from sagekin.composing import compose, fitted
from sagekin.dream import Dream, DreamReport
from sagekin.errors import InputError, ModelError, SagekinError
from sagekin.governance.acts import Acts, Intent, Outcome
from sagekin.home import Home, checked_text
from sagekin.memory import instructions, questions
from sagekin.memory.facts import OWNER
from sagekin.memory.gathering import Gatherer
from sagekin.memory.notes import Said
from sagekin.reasoning import prompt
from sagekin.reasoning.carriers.protocol import Ending, Request, ToolCall
from sagekin.record import Draft
from sagekin.record.events import origin_after
from sagekin.skills.shelf import Shelf
from sagekin.tasks import offering
from sagekin.tasks.steps import Step, report
from sagekin.tasks.task import SEARCH, Opening, Task
from sagekin.tools.protocol import BUILT_IN, ToolSpec
from sagekin.turns import Answer, Turn
from sagekin.witnessing import Explanation

PARTS = ("memory", "facts", "skills")
REPLY_TOKENS = 512
OnText = Callable[[str], object]


class Agent(Home):
    """A home with a model to speak for it. Get one from `Agent.open`."""

    def ask(
        self,
        text: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        max_tokens: int = REPLY_TOKENS,
        on_text: OnText = lambda piece: None,
    ) -> Answer:
        """Answer a message, acting if it calls for that. `on_text` streams the reply.

        The message is kept whatever happens next. Ctrl-C ends the reply, and keeps that too.
        """
        return self._answer(self._observe(text, checked_parts(without), new, max_tokens), on_text)

    def resume(self, *, on_text: OnText = lambda piece: None) -> list[Answer]:
        """Go on with each task that was waiting for an act that has since been carried out."""
        with disk.explained(), disk.locked(self.home / "resume.lock"):
            paused = turns.paused(self.record, lambda seq: self.gate.act(seq).status)
            return [self._answer(turn, on_text) for turn in paused]

    def warm_up(self) -> None:
        """Fetch and load the embedded model and its prefix, so that the first reply need not."""
        if self.model.scheme == "embedded":
            prefix = prompt.prefix(self.profile.name, self.profile.persona)
            self.carrier.generate(Request(prefix, (prompt.turn([], "Hi"),), 1), lambda piece: None)

    def why(self, seq: int | None = None) -> Explanation:
        """What was recalled, sent and done for a reply: the last, unless `seq` names another."""
        return witnessing.explain(self.record, self.index, seq)

    def dream(self, *, minutes: float = 5, steps: int | None = None) -> DreamReport:
        """Consolidate: draw facts from new records and digest past conversations."""
        return Dream(self.record, lambda: self.carrier).run(60 * minutes, steps)

    # The loop

    def _answer(self, turn: Turn, on_text: OnText) -> Answer:
        try:
            self._attend(turn)
            try:
                while call := self._decide(turn):
                    self._act(turn, call)
                self._reply(turn, on_text)
            except KeyboardInterrupt:
                turn.endings.append(Ending("interrupted"))
            except ModelError as error:
                if not (turn.text or turn.steps):
                    raise
                turn.endings.append(Ending("error"))
                turn.failure = error
            return self._witness(turn, on_text)
        except SagekinError as error:
            error.add_note(f"Your message is kept as #{turn.heard.seq}.")
            raise

    def _observe(self, text: str, without: frozenset[str], new: bool, max_tokens: int) -> Turn:
        if max_tokens < 1:
            raise InputError("A reply needs a limit of at least 1 token.")
        with self.record.writing():
            thread = turns.thread_for(self.record, new=new)
            said = Said(text=checked_text(text), speaker=OWNER, thread=thread, source="chat")
            heard = self.record.add(Draft(said, "owner"))
            said = heard.read(Said)  # As stored, which is without any secret.
            instructions.adopt(self.record, heard, said.text)
        return Turn(heard, said, without, max_tokens)

    def _attend(self, turn: Turn) -> None:
        """Gather the conversation and a skill, and open a task if a tool bears on the message."""
        text, remembers = turn.said.text, "memory" not in turn.without
        if remembers:
            turn.instructions = instructions.in_force(self.record)
        if remembers and not turn.offered:
            turn.history = turns.recent(self.record, turn.said.thread)
        turn.about = turn.about or turns.referred_to(text, turn.history)
        matcher = offering.Matcher(self.index.encoder, self.home)
        shelf = {} if "skills" in turn.without else Shelf(self.record).readable()
        apt = matcher.skill(text, {skill.name: skill.description for skill in shelf.values()})
        turn.skill = next(((seq, skill) for seq, skill in shelf.items() if skill.name == apt), None)
        orders = offering.without_material(text) if turn.skill else text
        turn.offered = turn.offered or [
            *offering.built_in(orders, memory=remembers),
            *matcher.tools(orders, self._added_tools()),
            *(turn.about.offered if turn.about else ()),
        ]
        if not turn.offered:
            return
        specs = [s for s in self.tools.specs() if s.name in {*turn.offered, SEARCH}]
        notes = [turn.about.note] if turn.about else []
        notes += [f"(How to do it:\n{fitted(turn, self.carrier, 4)})"] if turn.skill else []
        notes += [f"(The workspace is {self.workspace})"] * any(map(_wants_a_path, specs))
        opening = Opening(text, self.workspace, notes, list(turn.instructions.values()))
        turn.task = Task(self.carrier, self.profile, specs, opening)
        turn.task.steps = [Step.of(act) for act in Acts(self.record).of_task(turn.heard.seq)]

    def _decide(self, turn: Turn) -> ToolCall | None:
        with turn.timing():
            return turn.task.choose() if turn.task else None

    def _act(self, turn: Turn, call: ToolCall) -> None:
        """The gate authorizes, acts and witnesses. The act has the origin of all that was read."""
        assert turn.task
        acts, refusal = Acts(self.record), turn.task.objection(call)
        read = [acts.seq_of(act.seq, Outcome) or act.seq for act in turn.task.acts]
        read += turn.given
        origin = origin_after(event.origin for event in self.record.get(read))
        try:
            if not refusal:
                intent = Intent(call.name, call.args, "owner", origin, turn.heard.seq)
                turn.steps.append(Step(call, self._submit(intent, [turn.heard.seq, *read])))
                return
        except InputError as error:
            refusal = str(error)
        turn.steps.append(Step(call, refusal=refusal))

    def _recall(self, turn: Turn) -> None:
        """A skill gets records only for a message that is about the owner."""
        wanted = not turn.skill or questions.is_about_the_owner(turn.said.text)
        if wanted and "memory" not in turn.without:
            context = turns.leaned_on(turn.said.text, turn.history)
            turn.recalled = Gatherer(self.record, self.index).gather(
                turn.said.text, turn.heard.seq, context, use_facts="facts" not in turn.without
            )

    def _reply(self, turn: Turn, on_text: OnText) -> None:
        """Answer from the task's results or, if nothing was done, from memory."""

        def hear(piece: str) -> None:
            piece = prompt.restored(piece if turn.text else piece.lstrip())
            turn.text += piece
            on_text(piece)

        if turn.task and turn.task.acts:
            turn.request = turn.task.closing(turn.max_tokens)
            hear(turn.task.said)
        else:
            self._recall(turn)
            turn.request = compose(turn, self.carrier, self.profile, self.record.clock())
        if turn.request:
            with turn.timing():
                turn.endings.append(self.carrier.generate(turn.request, hear))

    def _witness(self, turn: Turn, on_text: OnText) -> Answer:
        """What was done is reported from the record, whatever the model says."""
        said, stopped = turn.text.strip(), turn.task.stopped if turn.task else ""
        if done := report(turn.steps, stopped, said, turn.said.text if turn.task else ""):
            on_text(f"\n\n{done}" if said else done)
        answer = witnessing.witness(self.record, self.index, turn, done, self.carrier.describe())
        if turn.failure:
            raise turn.failure
        return answer


def _wants_a_path(spec: ToolSpec) -> bool:
    """Another program's tools do not start their paths in the workspace unasked."""
    names = " ".join(spec.parameters.get("properties", ()))
    return spec.source != BUILT_IN and any(word in names for word in ("path", "dir", "repo"))


def checked_parts(without: Collection[str]) -> frozenset[str]:
    parts = frozenset([without] if isinstance(without, str) else without)
    if unknown := sorted(parts - set(PARTS)):
        raise InputError(f"There is no part {unknown[0]!r}. The parts are {', '.join(PARTS)}.")
    return parts
