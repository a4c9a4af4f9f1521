"""The step `speak`: the reply is streamed, and then the report of what was really done."""

import logging
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sagekin.errors import ModelError
from sagekin.language import verbs
from sagekin.language.intent import VERY_SURE
from sagekin.models.carriers.protocol import Ending
from sagekin.models.prompt import restored
from sagekin.turn.claims import ClaimFilter, is_retold
from sagekin.turn.context import Review
from sagekin.turn.offers import TOOLS_FOR
from sagekin.turn.plans.protocol import Carriers, Script
from sagekin.turn.reading import Reading
from sagekin.turn.report import NOTHING_DONE, report
from sagekin.turn.steps import Step
from sagekin.turn.translation import translated

log = logging.getLogger(__name__)

ONLY_TEXT = "(That is only text. Nothing was sent, saved or changed.)"
ONLY_KEPT = "Nothing was done, but what you said is in my memory."
NOT_KNOWN = "I don't have that in memory."
_DATED = re.compile(r"^\[[^\]]*\]")
OnText = Callable[[str], object]


@dataclass(frozen=True)
class Speech:
    said: str
    report: str
    """What code adds after that: any warning, and what was done."""
    withheld: tuple[str, ...]
    endings: tuple[Ending, ...]
    translations: tuple[Ending, ...]
    review: Review
    model_seconds: float
    failure: ModelError | None
    """It is raised once what there is of the reply has been stored."""

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.said, self.report]))


@dataclass(frozen=True)
class Speaker:
    carriers: Carriers
    only_kept: str = ONLY_KEPT
    """What it adds when the model claims to have acted on a mere remark."""

    def speak(
        self, script: Script, reading: Reading, steps: Sequence[Step], on_text: OnText
    ) -> Speech:
        """Ctrl-C ends the reply. So does a model's failure, if anything has been said or done."""
        text, endings, review, halt = "", list[Ending](), Review(), script.halted_by
        trace, seconds, statement = script.trace, 0.0, script.statement
        requests = [script.request, *script.further] if script.request else []

        def show(piece: str) -> None:
            nonlocal text
            piece = piece if text else piece.lstrip()
            text += piece
            on_text(piece)

        held = script.shown if reading.is_surely("memory") else ()
        retells = partial(
            is_retold,
            records=" ".join(_DATED.sub("", item.line) for item in held),
            question=reading.heard.text,
            is_english=not reading.language,
        )
        claims = ClaimFilter(
            show,
            script.claim_limit,
            withholds=not script.is_writing,
            retells=retells,
            example_names=script.example_names,
        )
        try:
            if script.text:
                show(script.text)
            started = time.perf_counter()
            try:
                claims.hear(script.model_text)
                for request in requests:
                    if script.further:
                        claims.hear("\n\n" * bool(endings))
                        log.info("Reading part %d of %d.", len(endings) + 1, len(requests))
                    generate = self.carriers(trace.route).generate
                    endings.append(generate(request, lambda p: claims.hear(restored(p))))
            finally:
                seconds = time.perf_counter() - started
                claims.finish()
            review = (
                script.review(text.strip()) if endings and endings[-1].finish == "stop" else review
            )
        except (KeyboardInterrupt, ModelError) as cause:
            halt = cause
        failure = halt if isinstance(halt, ModelError) else None
        if failure and not (text or steps):
            raise failure
        if claims.has_borrowed and not text.strip():
            statement = NOT_KNOWN
        if halt and script.further:
            statement = f"(I had finished {len(endings)} of {len(requests)} parts.)"
        if halt:
            endings.append(Ending("error" if failure else "interrupted"))

        is_order = reading.meaning.chance(*TOOLS_FOR) >= VERY_SURE
        asked = bool(
            trace.offered
            and not script.told
            and (is_order or verbs.changes_asked(reading.heard.owners_words))
        )
        untold = steps[script.told :]
        done = report(untold, trace.stopped, expected=asked or claims.has_claimed)
        done = ONLY_TEXT if script.is_writing and done == NOTHING_DONE else done
        done = self.only_kept if reading.is_surely("remark") and done == NOTHING_DONE else done
        left = (f"Not done: {part}" for part in script.not_done)
        done = "\n".join(filter(None, [statement, review.warning, done, *left, reading.news]))
        translations: list[Ending] = []
        if done and reading.language and trace.needs_model and not halt:
            started = time.perf_counter()
            with suppress(KeyboardInterrupt, ModelError):  # In English it is still true.
                done, translations = translated(self.carriers(trace.route), done, reading.language)
            seconds += time.perf_counter() - started
        if done:
            on_text(f"\n\n{done}" if text.strip() else done)
        return Speech(
            said=text.strip(),
            report=done,
            withheld=tuple(claims.withheld),
            endings=tuple(endings),
            translations=tuple(translations),
            review=review,
            model_seconds=seconds,
            failure=failure,
        )
