"""The step `speak`: the reply is streamed, and then the report of what was really done."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sagekin.errors import ModelError
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Ending
from sagekin.turn.context import Review
from sagekin.turn.plans.protocol import Carriers, Script
from sagekin.turn.reading import Reading
from sagekin.turn.report import report
from sagekin.turn.steps import Step

OnText = Callable[[str], object]


@dataclass(frozen=True)
class Speech:
    said: str
    report: str
    """What code adds after that: any warning, and what was done."""
    endings: tuple[Ending, ...]
    review: Review
    model_seconds: float
    failure: ModelError | None
    """It is raised once what there is of the reply has been stored."""


@dataclass(frozen=True)
class Speaker:
    carriers: Carriers

    def speak(
        self, script: Script, reading: Reading, steps: Sequence[Step], on_text: OnText
    ) -> Speech:
        """Ctrl-C ends the reply. So does a model's failure, if anything has been said or done."""
        text, endings, review, seconds, halt = "", list[Ending](), Review(), 0.0, script.halted_by

        def hear(piece: str) -> None:
            nonlocal text
            piece = prompt.restored(piece if text else piece.lstrip())
            text += piece
            on_text(piece)

        try:
            if script.text:
                hear(script.text)
            if script.request:
                started = time.perf_counter()
                try:
                    endings.append(self.carriers(script.trace.route).generate(script.request, hear))
                finally:
                    seconds = time.perf_counter() - started
                review = script.review(text.strip()) if endings[-1].finish == "stop" else review
        except (KeyboardInterrupt, ModelError) as cause:
            halt = cause
        failure = halt if isinstance(halt, ModelError) else None
        if failure and not (text or steps):
            raise failure
        if halt:
            endings.append(Ending("error" if failure else "interrupted"))

        said, request = text.strip(), reading.heard.text if script.trace.offered else ""
        done = report(steps, script.trace.stopped, said, request)
        if done := "\n".join(filter(None, [review.warning, done])):
            on_text(f"\n\n{done}" if said else done)
        return Speech(said, done, tuple(endings), review, seconds, failure)
