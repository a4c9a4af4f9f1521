"""What differs in a turn that is not kept: it has no tools, and must not seem to."""

from collections.abc import Sequence
from dataclasses import replace

from sagekin.language.intent import QUESTIONS, SURE
from sagekin.turn.offers import Offered
from sagekin.turn.plans.protocol import Script
from sagekin.turn.reading import Reading
from sagekin.turn.speech import OnText, Speaker, Speech
from sagekin.turn.steps import Step

NOT_KEPT = "(This conversation is incognito, so nothing was done or remembered.)"


def for_an_answer(reading: Reading) -> Reading:
    return replace(reading, offered=Offered(), is_order=False, is_recap=False, failing=None)


def may_mislead(reading: Reading) -> bool:
    """The model has been taught to say "I'll remember it", and cannot know better."""
    return reading.meaning.chance("compose", *QUESTIONS) < SURE


def speak(
    speaker: Speaker, script: Script, reading: Reading, steps: Sequence[Step], on_text: OnText
) -> Speech:
    if may_mislead(reading):
        script = replace(script, statement=f"{script.statement}\n{NOT_KEPT}".strip())
    return speaker.speak(script, reading, steps, on_text)
