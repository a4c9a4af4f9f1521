"""A skill's text and its documents, cut to the room that a prompt has for them."""

import logging
from collections import Counter
from collections.abc import Iterator

from sagekin.language.excerpts import excerpt
from sagekin.language.words import content_terms
from sagekin.learning.skills import resources
from sagekin.learning.skills.skill import Skill
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier

log = logging.getLogger(__name__)

MOST_QUOTED, LEAST_QUOTED = 6000, 200
"""Characters of a skill's documents that go with one request."""
CHARACTERS_A_TOKEN = 3


def fitted(skill: Skill, carrier: Carrier, share: int, request: str) -> str:
    """Its body and what its documents say of the `request`, in one `share` of the context."""
    room, whole = carrier.describe().context // share, skill.body.strip()
    spare = min(MOST_QUOTED, CHARACTERS_A_TOKEN * room - len(whole))
    text = "\n\n".join([whole, *_quoted(skill, request, spare)])[: 20 * room]
    while (tokens := carrier.count(prompt.plain(text))) > room:
        text = text[: len(text) * room // tokens - 1]
    if len(text) < len(whole):
        log.warning(
            "Only the start of %s fits. `sagekin model use --context N` gives more room.",
            skill.name,
        )
    return text


def _quoted(skill: Skill, request: str, room: int) -> Iterator[str]:
    """A model that answers in one call cannot open a file, so the likeliest are opened for it."""
    documents, wanted = resources.documents(skill), set(content_terms(request))
    if sum(map(len, documents.values())) > room:
        shared = {
            name: wanted & set(content_terms(f"{name} {text}")) for name, text in documents.items()
        }
        holders = Counter(term for terms in shared.values() for term in terms)
        ranked = sorted(documents, key=lambda name: -sum(1 / holders[t] for t in shared[name]))
        documents = {name: documents[name] for name in ranked}
    for name, text in documents.items():
        if room < min(LEAST_QUOTED, len(text)):
            return
        yield (quoted := f"From {name}:\n{excerpt(text.strip(), wanted, room)}")
        room -= len(quoted)
