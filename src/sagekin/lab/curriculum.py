"""Raising: five tutored conversations, after each of which the agent keeps what it chooses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.agent import Agent
from sagekin.background import errands
from sagekin.errors import InputError
from sagekin.language.words import content_terms
from sagekin.memory.notes import Note, checked_text
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request
from sagekin.models.meter import Presence
from sagekin.record import Draft, Event
from sagekin.turn.messages import TUTOR, Errand, said_in
from sagekin.turn.replies import Answer, Reply

REPLY_TOKENS, TUTOR_TOKENS = 160, 96
OWNER = "owner"
CLOSING = "What do you want to remember from this conversation? Say it in one sentence."
_TUTORING = prompt.demonstrated(
    "You write questions for a pupil, who is a personal assistant. Given the aim, the pupil's last "
    "answer and a draft, write one question that does the draft's job and takes up the last "
    "answer. Keep the draft's figures. Never answer it yourself.",
    [
        (
            "Aim: that it plans well\nLast answer: I list the steps first.\n"
            "Draft: Why do plans fail?",
            "You list the steps first. Why might such a plan still fail?",
        ),
        (
            "Aim: that it is tactful\nLast answer: none\nDraft: Describe a tactful refusal.",
            "How would you turn a request down without giving offence?",
        ),
    ],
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
        last = "".join(answer for _, answer in self._so_far(step)[-1:]) or "none"
        asked = prompt.plain(f"Aim: {phase.aim}\nLast answer: {last}\nDraft: {planned}")
        said = prompt.deliver(tutor, Request(_TUTORING, (Message("user", asked),), TUTOR_TOKENS))[0]
        return said.strip() if "?" in said else planned

    def teach(
        self, text: str, tutor: str = OWNER, on_text: Callable[[str], object] = lambda piece: None
    ) -> Lesson:
        """One exchange, with no tools and no recall. What the owner tells it is remembered."""
        phase, step = self._place()
        errand = Errand(
            text=checked_text(text), asker=TUTOR, speaker=tutor, thread=f"raising:{phase.name}"
        )
        told = tutor == OWNER and text != self.question()
        parents = (self._agent.remember(text),) if told else ()
        with Presence(self._agent.home).held():
            heard = errands.add(
                self._record, errand, parents, "owner" if tutor == OWNER else "peer"
            )
            answer = self._agent.run_errand(heard, (), REPLY_TOKENS, on_text=on_text)
        if answer.finish == "interrupted":
            raise KeyboardInterrupt
        with self._record.writing():
            kept = self._keep(answer, phase) if step == STEPS - 1 else None
            self._record.add(Draft(Taught(phase.name, tutor), "agent", parents=(answer.seq,)))
        return Lesson(phase.name, text, answer, kept)

    def _keep(self, answer: Answer, phase: Phase) -> int | None:
        """Only if it is about the conversation, so that nothing made up is remembered."""
        talk = " ".join(words for exchange in self._so_far(STEPS - 1) for words in exchange)
        wanted = set(content_terms(answer.answer)) - set(content_terms(CLOSING))
        if answer.finish != "stop" or 3 * len(wanted & set(content_terms(talk))) <= len(wanted):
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
