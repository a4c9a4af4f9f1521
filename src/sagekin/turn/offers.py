"""Which few tools and which skill bear on a message, judged with no language model."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language import questions
from sagekin.language.words import content_terms
from sagekin.models.encoders import Embedder
from sagekin.record.disk import replacing

MOST_ADDED = 5
"""Tools from servers and plugins that one request is offered."""
# Cosines between a request and a description, set by reading them on benchmarks/offers.py.
RELATED, APT, CLOSE = 0.3, 0.4, 0.5
SAME_JOB = 0.8
NAME_BONUS, WORD_BONUS = 0.2, 0.08
READ_CHARACTERS = 2000

_FILES = ["read_file", "write_file", "append_file", "edit_file", "move_file", "copy_file"]
_FILES += ["delete_file", "list_files", "search_files", "python"]
_GETS = {"get", "fetch", "fetche", "return", "retrieve", "show", "give", "read", "find", "report"}
_ORDER = r"(?:^|[.;:!?,\n]\s*|\b(?:please|then|and|now|also|just|you|you to)\s+)"
_URL = re.compile(r"\b(?:https?://|www\.)\S+|\S+@\S+|\b[\w.-]+\.(?:com|org|net|io|dev)\b\S*", re.I)
_CUES: Sequence[tuple[str, Sequence[str]]] = (
    (
        r"[\w*-]\.[a-z][a-z0-9]{1,4}\b|(?:^|\s)(?:~|\.\.?)?/\w|(?:^|\s)\.[a-z]{2}|\w/(?:\s|$|[.,])"
        r"|\b(?:files?|(?:sub)?folders?|director(?:y|ies)|workspace|readme|\w+file)\b"
        rf"|{_ORDER}(?:rename|move|copy|duplicate|delete|remove|save|append|edit|replace|back up"
        r"|archive|open|tidy|clean up|get rid)\b",
        _FILES,
    ),
    (
        rf"\d\s*(?:[+*/×^%]|\s-\s|times|plus|minus|divided)\s*(?:of |by )?\(?\d{{2}}|\bpython\b"
        rf"|{_ORDER}(?:calculate|compute|work out)\b|\b(?:sum|average|root|factorial) of\b",
        ["python"],
    ),
    (rf"`[^`]+`|\b(?:shell|command|terminal)\b|{_ORDER}(?:run|execute)\b", ["run"]),
    (r"\bremind me\b(?! (?:wh|how|of))|\b(?:set|add) a reminder\b", ["remind"]),
)
_MEMORY_CUES = {"recall": r"\b(?:my|our|i|we|memory)\b", "remember": r"\bremember\b"}


def without_material(text: str) -> str:
    """What follows "Translate this:" gives no orders, though a file that it names may be needed."""
    order, *material = re.split(r":\s|\n", text[:READ_CHARACTERS], maxsplit=1)
    return " ".join(
        [order, *(word for word in "".join(material).split() if re.search(r"\w\.\w", word))]
    )


def built_in(text: str, *, memory: bool) -> list[str]:
    """By the marks that such requests have: a file's name, an address, an order."""
    text = text if len(text) <= READ_CHARACTERS else text[:1000] + text[-1000:]
    bare, addresses = _URL.subn(" ", text.strip())
    names = [name for cue, tools in _CUES if re.search(cue, bare, re.I) for name in tools]
    if addresses and not all("@" in each for each in _URL.findall(text)):
        names.append("fetch")
    if names and memory:
        names += [name for name, cue in _MEMORY_CUES.items() if re.search(cue, text, re.I)]
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Matcher:
    """Ranks by how near a description is in meaning, and by how much of a name was said."""

    embedder: Callable[[], Embedder | None]
    home: Path

    def tools(self, text: str, specs: Sequence[ToolSpec]) -> list[str]:
        described = {spec.name: spec.description for spec in specs}
        return self._nearest(text, described, "tools.vec", RELATED)[:MOST_ADDED]

    def skill(self, text: str, described: Mapping[str, str]) -> str | None:
        """A skill takes over the prompt, so it must be nearer than a tool that is only offered."""
        return next(iter(self._nearest(text, described, "skills.vec", APT)), None)

    def equivalents(self, spec: ToolSpec, others: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Those that are described alike, and need the same arguments."""
        others = [
            each
            for each in others
            if each.name != spec.name
            and each.description
            and set(each.parameters.get("required", ())) == set(spec.parameters.get("required", ()))
            and _opposites(each) == _opposites(spec)
        ]
        if not (others and (model := self.embedder())):
            return [each for each in others if each.description == spec.description]
        own, *vectors = model.embed([each.description for each in (spec, *others)])
        return [each for each, at in zip(others, vectors, strict=True) if own @ at >= SAME_JOB]

    def _nearest(
        self, text: str, described: Mapping[str, str], cache: str, least: float
    ) -> list[str]:
        if not described:
            return []
        text, names = text[:READ_CHARACTERS], list(described)
        spoken = [re.sub("[_-]", " ", name) for name in names]
        asked, terms = set(content_terms(text)), [set(content_terms(name)) for name in spoken]
        scores = np.array([len(each & asked) / max(len(each), 1) for each in terms])
        if model := self.embedder():
            shared = np.array(
                [len(asked & set(content_terms(each))) for each in described.values()]
            )
            texts = [
                f"{name}: {about}" for name, about in zip(spoken, described.values(), strict=True)
            ]
            # An order such as "Triage this:" says what is wanted better than all that follows it.
            parts = dict.fromkeys([text, re.split(r"[:\n]", text)[0] or text])
            nearness = _vectors(texts, model, self.home / cache) @ model.embed(list(parts)).T
            scores = NAME_BONUS * scores + WORD_BONUS * shared.clip(0, 2) + nearness.max(axis=1)
        # A question about the owner's life is for memory, unless one of these is plainly meant.
        least = CLOSE if questions.needs_memory(text, has_evidence=False) else least
        exact = [name for name in names if re.search("[_-]", name) and name in text]
        return list(
            dict.fromkeys(exact + [names[at] for at in np.argsort(-scores) if scores[at] >= least])
        )


def _opposites(spec: ToolSpec) -> set[str]:
    """Embeddings put "turn on" beside "turn off", so the verb and such words must agree too."""
    said = spec.description.lower().split()
    verb = "get" if said[:1] and said[0].rstrip("s") in _GETS else "".join(said[:1]).rstrip("s")
    return {verb, *{"on", "off", "up", "down", "not", "all"}.intersection(said)}


def _vectors(texts: Sequence[str], model: Embedder, cache: Path) -> NDArray[np.float32]:
    """Kept on disk, so that a hundred tools add no time to a one-shot command."""
    key = hashlib.sha256("\n".join([model.id, *texts]).encode()).digest()
    saved = cache.read_bytes() if cache.exists() else b""
    if saved.startswith(key):
        return np.frombuffer(saved, np.float32, offset=len(key)).reshape(len(texts), -1)
    vectors = model.embed(texts)
    with suppress(OSError), replacing(cache) as scratch:
        scratch.write_bytes(key + vectors.tobytes())
    return vectors
