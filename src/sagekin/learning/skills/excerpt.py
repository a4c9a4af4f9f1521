"""A skill's text, cut to the room that a prompt has for it."""

import logging

from sagekin.learning.skills.skill import Skill
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier

log = logging.getLogger(__name__)


def fitted(skill: Skill, carrier: Carrier, share: int) -> str:
    """Its body, cut to its start if it is more than one `share` of the context."""
    room = carrier.describe().context // share
    body = skill.body.strip()[: 20 * room]
    while (tokens := carrier.count(prompt.plain(body))) > room:
        body = body[: len(body) * room // tokens - 1]
    if body != skill.body.strip():
        log.warning(
            "Only the start of %s fits. `sagekin model use --context N` gives more room.",
            skill.name,
        )
    return body
