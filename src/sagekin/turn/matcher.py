"""Which added tools and which skill bear on a message, by the meaning of their descriptions."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language import verbs
from sagekin.language.words import content_terms
from sagekin.models.encoders import Embedder
from sagekin.models.sentences import SentenceEncoder, encoder
from sagekin.record.disk import replacing

MOST_ADDED = 5
"""Tools from servers and plugins that one request is offered."""
# Cosines between a request and a description, set by reading them on benchmarks/offers.py.
RELATED, APT, CLOSE = 0.3, 0.4, 0.5
SAME_JOB = 0.8
NAME_BONUS, WORD_BONUS = 0.2, 0.08
READ_CHARACTERS = 2000
_Model = Embedder | SentenceEncoder


@dataclass(frozen=True)
class Matcher:
    """Ranks by how near a description is in meaning, and by how much of a name was said."""

    embedder: Callable[[], Embedder | None]
    home: Path

    def tools(self, text: str, specs: Sequence[ToolSpec], *, is_plain: bool) -> list[str]:
        """One that `is_plain` talk, or work for our own tools, is offered only a close match."""
        described = {spec.name: spec.description for spec in specs}
        least = CLOSE if is_plain else RELATED
        return _nearest(text, described, encoder, self.home / "tools.vec", least)[:MOST_ADDED]

    def skill(self, text: str, described: Mapping[str, str], *, is_personal: bool) -> str | None:
        """A skill takes over the prompt, so it must be nearer than a tool that is only offered."""
        least, cache = CLOSE if is_personal else APT, self.home / "skills.vec"
        return next(iter(_nearest(text, described, self.embedder, cache, least)), None)

    def equivalents(self, spec: ToolSpec, others: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Those that are described alike, and need the same arguments."""
        others = [
            each
            for each in others
            if each.name != spec.name
            and each.description
            and set(each.parameters.get("required", ())) == set(spec.parameters.get("required", ()))
            and verbs.direction(each.description) == verbs.direction(spec.description)
        ]
        if not (others and (model := self.embedder())):
            return [each for each in others if each.description == spec.description]
        own, *vectors = model.embed([each.description for each in (spec, *others)])
        return [each for each, at in zip(others, vectors, strict=True) if own @ at >= SAME_JOB]


def _nearest(
    text: str,
    described: Mapping[str, str],
    embedder: Callable[[], _Model | None],
    cache: Path,
    least: float,
) -> list[str]:
    if not described:
        return []
    text, names = text[:READ_CHARACTERS], list(described)
    spoken = [re.sub("[_-]", " ", name) for name in names]
    asked, terms = set(content_terms(text)), [set(content_terms(name)) for name in spoken]
    scores = np.array([len(each & asked) / max(len(each), 1) for each in terms])
    if model := embedder():
        shared = np.array([len(asked & set(content_terms(each))) for each in described.values()])
        texts = [f"{name}: {about}" for name, about in zip(spoken, described.values(), strict=True)]
        # An order such as "Triage this:" says what is wanted better than all that follows it.
        parts = dict.fromkeys([text, re.split(r"[:\n]", text)[0] or text])
        nearness = _vectors(texts, model, cache) @ model.embed(list(parts)).T
        scores = NAME_BONUS * scores + WORD_BONUS * shared.clip(0, 2) + nearness.max(axis=1)
    exact = [name for name in names if re.search("[_-]", name) and name in text]
    return list(
        dict.fromkeys(exact + [names[at] for at in np.argsort(-scores) if scores[at] >= least])
    )


def _vectors(texts: Sequence[str], model: _Model, cache: Path) -> NDArray[np.float32]:
    """Kept on disk, so that a hundred tools add no time to a one-shot command."""
    key = hashlib.sha256("\n".join([model.id, *texts]).encode()).digest()
    saved = cache.read_bytes() if cache.exists() else b""
    if saved.startswith(key):
        return np.frombuffer(saved, np.float32, offset=len(key)).reshape(len(texts), -1)
    vectors = model.embed(texts)
    with suppress(OSError), replacing(cache) as scratch:
        scratch.write_bytes(key + vectors.tobytes())
    return vectors
