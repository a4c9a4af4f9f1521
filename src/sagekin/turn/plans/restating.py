"""A question in one language about notes in another. The model first puts it into English.

The search models, the tables' columns and the reading of dates all work best in English, and a
small model translates one question far better than it reads a record across languages.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

QUESTION_CHARACTERS, QUESTION_TOKENS = 400, 120
RESTATING = prompt.stock(
    "Put the question into English. Keep names and titles as they are. If it leans on the question "
    "before it, make it whole. Do not answer it.",
    [
        (asked, msgspec.json.encode({"english": english}).decode())
        for asked, english in [
            ("wann hab ich bei Brack Ton gekauft", "When did I buy clay at Brack?"),
            (
                "Before: ¿cuántas tazas hice el 4 de mayo?\n¿y el día anterior?",
                "How many mugs did I make the day before 4 May?",
            ),
            ("quelle note j'ai mise à Le Four", "What rating did I give Le Four?"),
        ]
    ],
)


class RestatingPlan(Plan):
    """It says nothing itself, so another plan must follow it."""

    def __init__(self, reading: Reading, carrier: Carrier) -> None:
        self.english = ""
        self._reading = reading
        self._carrier = carrier
        self._trace = Trace("answer")

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        about, started = self._reading.about, time.perf_counter()
        lines = [f"Before: {about.asked[:QUESTION_CHARACTERS]}"] if about else []
        asked, fields = "\n".join([*lines, self._reading.heard.text]), {"english": prompt.STRING}
        found, ending = prompt.filled_in(self._carrier, RESTATING, asked, fields, QUESTION_TOKENS)
        self.english = found["english"]
        learned = (f"It was read as: {self.english}",) if self.english else ()
        quoted = (about.seq,) if about else ()
        self._trace = replace(self._trace, choices=(ending,), learned=learned, quoted=quoted)
        self._trace = self._trace.timed(started)
        return None

    def reply(self, steps: Sequence[Step]) -> Script:
        return Script(self._trace)
