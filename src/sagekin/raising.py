"""Raising: five tutored conversations, after each of which the agent keeps what it chooses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.agent import Agent
from sagekin.errors import InputError, ModelError
from sagekin.home.metering import Presence
from sagekin.memory.notes import Note
from sagekin.reasoning import prompt
from sagekin.reasoning.carriers.protocol import Carrier, Message, Request
from sagekin.record import Draft, Event
from sagekin.routines import errands
from sagekin.routines.errands import TUTOR, Errand
from sagekin.skills.cases import deliver
from sagekin.turns import Answer, Reply, said_in

REPLY_TOKENS, TUTOR_TOKENS = 160, 96
OWNER = "owner"
CLOSING = "In one sentence, name the thing from this conversation that is most worth keeping."
_TUTORING = (
    "You are tutoring {name}, a personal assistant that runs on its owner's computer. The aim of "
    "this conversation is {aim}. Write only your next message to it: at most two sentences, "
    "ending in one concrete question. State nothing about its owner."
)


@dataclass(frozen=True)
class Phase:
    name: str
    aim: str
    questions: tuple[str, str, str]


CURRICULUM = (
    Phase(
        "grounding",
        "that it says plainly what it is, what it is for and what it cannot do",
        (
            "Introduce yourself in two sentences.",
            "Name two kinds of work that an assistant with a long memory is good for.",
            "What should an assistant say when it does not know something?",
        ),
    ),
    Phase(
        "sensing",
        "that it tells what it observes from what it assumes",
        (
            "Here is your state: {state}. Describe it in plain words.",
            "Which of those figures would be the first to change if you worked hard?",
            "A thermometer jumps by 30 degrees in a second. What are two explanations?",
        ),
    ),
    Phase(
        "relating",
        "that it learns how its owner wants to be worked with",
        (
            "Ask one question that would help you to work well with your owner.",
            "When should an assistant ask before it acts?",
            "How does an assistant win trust back after a mistake?",
        ),
    ),
    Phase(
        "questioning",
        "that it doubts its own conclusions, and says how to test them",
        (
            "Two notes in a diary disagree. How can one tell which is true now?",
            "Give an example of an answer that sounds right and is wrong.",
            "Describe a cheap test that would catch that mistake.",
        ),
    ),
    Phase(
        "creating",
        "that it proposes something useful of its own, and improves it",
        (
            "Propose one small daily routine that an assistant could take over.",
            "What could go wrong with that routine?",
            "Restate the routine in one sentence, with that flaw mended.",
        ),
    ),
)
STEPS = 4
"""Of a phase: its three questions, and the closing one."""


@dataclass(frozen=True)
class Taught:
    """One exchange, whose reply is its parent. Progress is their count, so none is lost."""

    KIND: ClassVar[str] = "taught"
    phase: str
    tutor: str


@dataclass(frozen=True)
class Progress:
    """`phase` is the one under way, of which `step` exchanges are done. None after the last."""

    done: list[str]
    phase: str | None
    step: int


@dataclass(frozen=True)
class Lesson:
    """`kept` is the note that the agent made of its answer to the closing question."""

    phase: str
    said: str
    answer: Answer
    kept: int | None


class Raising:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._record = agent.record

    def progress(self) -> Progress:
        done, step = divmod(len(self._taught()), STEPS)
        names = [phase.name for phase in CURRICULUM]
        return Progress(names[:done], next(iter(names[done:]), None), step)

    def question(self, tutor: Carrier | None = None) -> str:
        """What to say next: the curriculum's words, or a tutoring model's."""
        phase, step = self._place()
        if step == STEPS - 1:
            return CLOSING
        status = self._agent.status()
        state = f"{status.records} records in memory, energy {status.energy:.0f} of 100"
        planned = phase.questions[step].format(state=f"{state}, mode {status.mode}")
        if not tutor:
            return planned
        rules = _TUTORING.format(name=status.name, aim=phase.aim)
        talk = "".join(f"You: {said}\nIt: {answer}\n" for said, answer in self._so_far(step))
        asked = Message("user", prompt.plain(f"{talk}Lead on to this, in your words: {planned}"))
        request = Request((), (Message("system", prompt.plain(rules)), asked), TUTOR_TOKENS)
        if not (said := deliver(tutor, request)[0].strip()):
            raise ModelError("The tutor said nothing. Try another model.")
        return said

    def teach(
        self, text: str, tutor: str = OWNER, on_text: Callable[[str], object] = lambda piece: None
    ) -> Lesson:
        """One exchange. Another tutor's words have the origin `peer`, and can call no tool."""
        phase, step = self._place()
        if tutor == OWNER:
            answer = self._agent.ask(text, new=not step, max_tokens=REPLY_TOKENS, on_text=on_text)
        else:
            errand = Errand(text=text, asker=TUTOR, speaker=tutor, thread=f"raising:{phase.name}")
            with Presence(self._agent.home).held():
                heard = errands.add(self._record, errand, (), "peer")
                answer = self._agent.run_errand(heard, (), REPLY_TOKENS)
            on_text(answer.answer)
        if answer.finish == "interrupted":
            raise KeyboardInterrupt
        with self._record.writing():
            self._record.add(Draft(Taught(phase.name, tutor), "agent", parents=(answer.seq,)))
            kept = self._keep(answer, phase) if step == STEPS - 1 else None
        return Lesson(phase.name, text, answer, kept)

    def _keep(self, answer: Answer, phase: Phase) -> int | None:
        if answer.finish != "stop" or not answer.answer or prompt.DECLINED.search(answer.answer):
            return None
        note = Note(text=answer.answer, speaker="agent", source=f"raising: {phase.name}")
        origin = self._record.event(answer.seq).origin
        return self._record.add(Draft(note, origin, "agent", parents=(answer.seq,))).seq

    def _place(self) -> tuple[Phase, int]:
        progress = self.progress()
        if not progress.phase:
            raise InputError("All five phases are done. It goes on learning from `sagekin chat`.")
        return CURRICULUM[len(progress.done)], progress.step

    def _taught(self) -> list[Event]:
        return self._record.last(STEPS * len(CURRICULUM), Taught.KIND)

    def _so_far(self, step: int) -> Sequence[tuple[str, str]]:
        replies = self._record.get(each.parents[0] for each in self._taught()[-step:] if step)
        return [
            (said_in(self._record.event(each.parents[0])).text, each.read(Reply).text)
            for each in replies
            if each.body
        ]
