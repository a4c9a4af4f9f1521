"""Timing one setup of the engine on a model, with a quick check that it still answers rightly."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sagekin.errors import ModelError
from sagekin.models import prompt
from sagekin.models.carriers.builds import Setup
from sagekin.models.carriers.engine import Engine
from sagekin.models.carriers.openai import OpenAICarrier
from sagekin.models.carriers.protocol import DEFAULT_CONTEXT, Message, Request
from sagekin.models.carriers.server import Server

READ, WRITTEN, COPIED = 250, 15, 25
"""The tokens of a usual turn, by which setups are compared."""
_NOTES = (
    "The allotment is plot 47, at the far end of the lane, beside the water trough. The shed "
    "was painted green in May, and its padlock opens with 3162. The north bed has leeks and "
    "kale this year, and the south bed has beans, which need tying in again before the wind "
    "gets up. The rent is due in October. The committee meets on the first Tuesday of the "
    "month, in the hall behind the library. The spare hose is under the bench, and the mower "
    "was lent to the neighbour on plot 12 until the autumn."
)
_SENTENCE = _NOTES.split(". ")[2]
_QUESTIONS = {"What opens the padlock?": "3162", "In which month is the rent due?": "October"}


@dataclass(frozen=True)
class Speeds:
    """In tokens a second."""

    reading: float
    writing: float
    copying: float
    """Of a reply that repeats its prompt."""
    right: frozenset[str]
    """The checks that it passed."""

    @property
    def turn_seconds(self) -> float:
        return READ / self.reading + WRITTEN / self.writing + COPIED / self.copying

    def __str__(self) -> str:
        return (
            f"reads {self.reading:.0f}, writes {self.writing:.1f} and copies {self.copying:.1f} "
            "tokens a second"
        )


@contextmanager
def running(model: Path, setup: Setup) -> Iterator[OpenAICarrier]:
    """An engine of its own, which ends with the block."""
    engine = Engine.for_model("trial", DEFAULT_CONTEXT)
    try:
        with engine.turn():
            engine.ensure_started(model, DEFAULT_CONTEXT, setup)
            server = Server("http://localhost", advice="", key=engine.key, socket=engine.socket)
            with closing(OpenAICarrier(server, "/v1", model.name, None, native=False)) as client:
                yield client
    finally:
        engine.stop()


def measured(client: OpenAICarrier) -> Speeds:
    """By the engine's own clock, on the same prompts for every setup."""

    def ask(notes: str, text: str, most: int) -> tuple[str, float, float]:
        request = Request((Message("system", notes),), (Message("user", text),), most)
        reply, ending = prompt.deliver(client, request)
        timings = ending.timings or {}
        speeds = [timings.get(f"{part}_per_second") for part in ("prompt", "predicted")]
        if not (speeds[0] and speeds[1]):
            raise ModelError("The engine wrote nothing, or did not say how fast it was.")
        return reply, float(speeds[0]), float(speeds[1])

    notes = f"Answer from these notes. {_NOTES}"
    right = {asked for asked, answer in _QUESTIONS.items() if answer in ask(notes, asked, 20)[0]}
    copy, _, copying = ask(notes, f"Repeat this exactly, and say nothing else: {_SENTENCE}.", 48)
    right |= {"copy"} if _SENTENCE in copy else set()
    # By now the engine is warm, and this prompt is new to it from its first word.
    _, reading, writing = ask(f"{_NOTES} {_NOTES}", "Invent a fairy tale about a dragon.", 20)
    return Speeds(reading, writing, copying, frozenset(right))
