"""The one loop that every message goes through, whoever sent it and whatever it asks for.

Each step is a function that is handed frozen values and gives one back. `assembly.py` builds the
steps from the agent's services, and leaves out the parts that are switched off.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sagekin.errors import ModelError, SagekinError
from sagekin.turn.context import Context
from sagekin.turn.intake import Heard
from sagekin.turn.messages import Incoming
from sagekin.turn.plans.protocol import Choice, Plan, Script
from sagekin.turn.reading import Reading
from sagekin.turn.recorder import Turn
from sagekin.turn.replies import Answer
from sagekin.turn.speech import OnText, Speech
from sagekin.turn.steps import Step


@dataclass(frozen=True)
class Loop:
    observe: Callable[[Incoming], Heard]
    """Records the message. See `intake.py`."""
    attend: Callable[[Heard], Reading]
    """Works out what it means and which tools bear on it, and records nothing. See `reading.py`."""
    take_correction: Callable[[Reading], Reading]
    """Learns from it if it puts the last reply right, and may read anew. See `corrections.py`."""
    reword: Callable[[Reading], Reading]
    """Has it put plainly and read anew, where that will help. See `rewording.py`."""
    recall: Callable[[Reading], Context]
    """Gives the evidence, which is searched for when it is first used. See `context.py`."""
    decide: Callable[[Reading, Context], Plan]
    """Picks a plan, such as an answer, a task or a procedure. See `planner.py`."""
    act: Callable[[Choice, Reading, Sequence[Step]], Step]
    """Puts one call to the gate, which runs it, denies it or asks the owner. See `executor.py`."""
    speak: Callable[[Script, Reading, Sequence[Step], OnText], Speech]
    """Streams the reply less any claim, and adds what was really done. See `speech.py`."""
    store: Callable[[Turn], Answer]
    """Records the reply with all that led to it. See `recorder.py`."""
    learn: Callable[[Turn, Answer], None]
    """Records how it turned out, for trust, routes and procedures. See `learner.py`."""

    def answer(self, message: Incoming, on_text: OnText) -> Answer:
        return self.run(self.observe(message), on_text)

    def run(self, heard: Heard, on_text: OnText) -> Answer:
        """An errand and a task that resumes begin here, since their message is recorded already."""
        with saying_it_is_kept(heard):
            reading = self.reword(self.take_correction(self.attend(heard)))
            context = self.recall(reading)
            plan = self.decide(reading, context)
            steps = list(heard.steps) if plan.trace.offered else []
            try:
                while choice := plan.next_call(steps):
                    steps.append(self.act(choice, reading, steps))
                script = plan.reply(steps)
            except (KeyboardInterrupt, ModelError) as cause:
                script = Script(plan.trace, halted_by=cause)  # What was done is still reported.
            speech = self.speak(script, reading, steps, on_text)
            turn = Turn(reading, tuple(steps), script, speech)
            answer = self.store(turn)
            if speech.failure:
                raise speech.failure
            self.learn(turn, answer)
            return answer

    def rehearse(self, heard: Heard) -> tuple[Reading, Context, Plan]:
        """The steps that record nothing, for a preview or for reading ahead."""
        reading = self.attend(heard)
        context = self.recall(reading)
        return reading, context, self.decide(reading, context)


@contextmanager
def saying_it_is_kept(heard: Heard) -> Iterator[None]:
    try:
        yield
    except SagekinError as error:
        if heard.event.digest:  # One that is not in the record has none.
            error.add_note(f"Your message is kept as #{heard.event.seq}.")
        raise
