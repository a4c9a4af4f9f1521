"""Running only the loop's first steps, which record no event: a preview, and reading ahead."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sagekin.language import intent
from sagekin.language.intent import Meaning
from sagekin.memory.notes import checked_text
from sagekin.models.carriers.protocol import Request
from sagekin.models.carriers.scripted import ScriptedCarrier
from sagekin.models.meter import Presence, Yielded
from sagekin.models.pool import ModelPool
from sagekin.record.identity.profile import Profile
from sagekin.turn.assembly import Assembly
from sagekin.turn.messages import Incoming
from sagekin.turn.plans import answer_prompt
from sagekin.turn.switches import Switches

DRAFT_CHARACTERS = 4000
"""A longer draft is not read ahead."""
_ENDLESS = 1 << 30


@dataclass(frozen=True)
class Preview:
    """How a message would be handled."""

    plan: str
    """The kind that it would begin with, such as `answer`, `task` or `procedure`."""
    offered: list[str]
    """The names of the tools on offer, which is none for plain talk."""
    evidence: list[int]
    """The records that recall finds for it, most needed first."""
    meaning: Meaning
    """How it was read, and how sure that is."""


def preview(assembly: Assembly, message: Incoming, on: Switches) -> Preview:
    checked_text(message.text)
    # A plan asks how large the model's context is, and nothing more, until it is run.
    loop = assembly.loop(on, lambda route: ScriptedCarrier(context=_ENDLESS))
    reading, context, plan = loop.rehearse(assembly.observer.imagined(message))
    evidence = dict.fromkeys(item.seq for item in context.findings().evidence)
    return Preview(plan.trace.plan, list(plan.trace.offered), list(evidence), reading.meaning)


def read_ahead(
    assembly: Assembly, draft: Incoming, on: Switches, cancelled: Callable[[], bool]
) -> None:
    """Only an engine that is loaded on this machine sees the draft."""
    from sagekin.models.carriers.embedded import EmbeddedCarrier
    from sagekin.models.carriers.engine import Engine

    def pause() -> None:
        if cancelled():
            raise Yielded

    is_embedded = assembly.models.chosen().scheme == "embedded"
    if not is_embedded or len(draft.text) > DRAFT_CHARACTERS or not Engine.running():
        return
    with Presence(assembly.home.path).held(), suppress(Yielded):
        if isinstance(carrier := assembly.models.carrier(), EmbeddedCarrier):
            loop = assembly.loop(on, lambda route: carrier)
            *_, plan = loop.rehearse(assembly.observer.imagined(draft))
            if request := plan.first_prompt():
                carrier.read_ahead(request, pause)


def warm_up(models: ModelPool, profile: Profile) -> None:
    if models.chosen().scheme == "embedded":
        intent.prepare()
        request = Request(answer_prompt.prefix(profile), (answer_prompt.turn([], "Hi"),), 1)
        models.metered().generate(request, lambda piece: None)
