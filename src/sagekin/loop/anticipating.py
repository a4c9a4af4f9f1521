"""Rehearsing a turn on a message that is still being typed, so that its prompt is read early."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from sagekin.home import Home
from sagekin.loop import arbitrating, attending, deciding
from sagekin.loop.composing import compose
from sagekin.loop.recalling import Recalling
from sagekin.memory.facts import OWNER
from sagekin.memory.notes import Said
from sagekin.models.carriers.protocol import Request
from sagekin.models.meter import Presence, Yielded
from sagekin.record import Event
from sagekin.turn import conversation
from sagekin.turn.replies import CHAT, REPLY_TOKENS, Turn

DRAFT_CHARACTERS = 4000


def anticipate(
    home: Home, draft: str, without: frozenset[str], new: bool, cancelled: Callable[[], bool]
) -> None:
    """Only an engine that is loaded on this machine sees the draft, and nothing is recorded."""
    from sagekin.models.carriers.embedded import EmbeddedCarrier
    from sagekin.models.carriers.engine import Engine

    def pause() -> None:
        if cancelled():
            raise Yielded

    if home.model.scheme != "embedded" or len(draft) > DRAFT_CHARACTERS or not Engine.running():
        return
    with Presence(home.home).held(), suppress(Yielded):
        carrier = home.carrier
        if isinstance(carrier, EmbeddedCarrier) and (request := _prompt(home, draft, without, new)):
            carrier.read_ahead(request, pause)


def _prompt(home: Home, draft: str, without: frozenset[str], new: bool) -> Request | None:
    """The steps of the loop up to its first call of the model. None of them writes."""
    record, now = home.record, home.record.clock()
    thread = conversation.thread_for(record, new=new)
    said = Said(text=draft.strip(), speaker=OWNER, thread=thread, source=CHAT)
    body, time = record.censor(msgspec.json.encode(said)).decode(), now.isoformat()
    heard = Event(record.size + 1, time, time, Said.KIND, "owner", "owner", (), b"", body)
    turn = Turn(heard, heard.read(Said), without, REPLY_TOKENS)
    attending.attend(home, turn)
    if said.text:
        if course := deciding.open_course(home, turn):
            return course.upcoming()
        Recalling(record, home.index, turn).recall()
        arbitrating.for_an_answer(home, turn)
    return compose(turn, home.carrier, home.profile, now)
