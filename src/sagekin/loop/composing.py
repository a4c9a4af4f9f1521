"""Fitting an answer's prompt to the context: the message, then evidence, then the newest turns."""

import logging
import re
from datetime import datetime
from functools import partial

from sagekin.errors import InputError
from sagekin.language import questions
from sagekin.language.times.periods import spell
from sagekin.learning.policies import CLOSER, STRONGER
from sagekin.learning.skills import cases
from sagekin.memory import evidence
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request, Stock
from sagekin.record.identity.profile import Profile
from sagekin.turn.replies import Turn

log = logging.getLogger(__name__)

EVIDENCE_TOKENS = 170
"""With the question and the turn before it, this keeps a prompt under 250 uncached tokens."""
CLOSER_TOKENS = 450
TEMPLATE_TOKENS = 12
"""An allowance for what a chat template puts around each message."""
_ABOUT_TIME = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|ago|now|date|day|week|month|year|old|how long|yet"
    r"|next|upcoming|soon|still)s?\b",
    re.I,
)


def fitted(turn: Turn, carrier: Carrier, share: int) -> str:
    """The turn's skill, cut to its start if it is more than one `share` of the context."""
    assert turn.skill
    skill, room = turn.skill[1], carrier.describe().context // share
    body = skill.body.strip()[: 20 * room]
    while (tokens := carrier.count(prompt.plain(body))) > room:
        body = body[: len(body) * room // tokens - 1]
    if body != skill.body.strip():
        log.warning(
            "Only the start of %s fits. `sagekin model use --context N` gives more room.",
            skill.name,
        )
    return body


def usual(profile: Profile) -> tuple[Message, ...]:
    """The prefix of an answer."""
    prefix = prompt.prefix(profile.name, profile.persona)
    is_stock = (profile.name, profile.persona) == (Profile.name, Profile.persona)
    return Stock(prefix) if is_stock else prefix


def compose(turn: Turn, carrier: Carrier, profile: Profile, today: datetime) -> Request:
    """Leaves in `turn` only the evidence and the history that were used."""
    context, text = carrier.describe().context, turn.said.text
    prefix = prompt.tutored(profile.name, profile.persona) if turn.is_lesson else usual(profile)
    terse = bool(turn.skill) or turn.is_lesson
    if turn.skill:
        # It is sent as it was on trial, or what was measured of it would not hold here.
        prefix = cases.messages(fitted(turn, carrier, 2), "")[:1]
        turn.history = [turn.about] if turn.about else []
    worded = partial(
        prompt.turn,
        text=text,
        today=f"{today:%A} {spell(today)}" if _ABOUT_TIME.search(text) else "",
        personal=not terse and questions.needs_memory(text, has_evidence=bool(turn.recalled)),
        terse=terse,
        instructions=list(turn.instructions.values()),
    )

    def cost(*contents: str) -> int:
        return carrier.count("\n".join(contents)) + TEMPLATE_TOKENS * len(contents)

    max_tokens = min(turn.max_tokens, context // 2)
    room = context - max_tokens - cost(*(message.content for message in prefix))
    bare = worded([]).content
    # No tokenizer packs 20 characters into a token on average, so spare it the huge ones.
    if len(bare) > 20 * context or (room := room - cost(bare)) < 0:
        raise InputError(
            f"That message ({len(text):,} characters) does not fit the model's context of "
            f"{context:,} tokens. It is in memory now, so ask a short question about it."
        )
    budget = CLOSER_TOKENS if turn.route in {CLOSER, STRONGER} else EVIDENCE_TOKENS
    turn.shown = evidence.pack(
        turn.recalled, lambda line: carrier.count(prompt.plain(line)), budget, room
    )
    lines = [item.line for item in turn.shown]
    room -= cost(prompt.plain("\n".join(lines)))
    while True:
        pairs = [*turn.lent, *(exchange.messages for exchange in turn.history)]
        past = [message for pair in pairs for message in pair]
        if not past or cost(*(message.content for message in past)) <= room:
            return Request(prefix, (*past, worded(lines)), max_tokens)
        del (turn.history or turn.lent)[0]
