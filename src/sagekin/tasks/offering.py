"""Which few tools bear on a message, judged with no language model. For most messages, none."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sagekin.disk import replacing
from sagekin.memory import questions
from sagekin.memory.encoders import Embedder
from sagekin.memory.words import content_terms
from sagekin.tools.protocol import ToolSpec

MOST_ADDED = 5
"""Tools from servers and plugins that one request is offered."""
# Cosines between a request and a description, set by reading them on benchmarks/offers.py.
RELATED, CLOSE = 0.3, 0.5
NAME_BONUS = 0.2
READ_CHARACTERS = 2000

_FILES = ["read_file", "write_file", "append_file", "edit_file", "move_file", "copy_file"]
_FILES += ["delete_file", "list_files", "search_files", "python"]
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


def built_in(text: str, *, memory: bool) -> list[str]:
    """By the marks that such requests have: a file's name, an address, an order."""
    text = text if len(text) <= READ_CHARACTERS else text[:1000] + text[-1000:]
    bare, addresses = _URL.subn(" ", text.strip())
    names = [name for cue, tools in _CUES if re.search(cue, bare, re.I) for name in tools]
    if addresses and not all("@" in each for each in _URL.findall(text)):
        names.append("fetch")
    if names and memory:
        names += ["recall"] * bool(re.search(r"\b(?:my|our|i|we|memory)\b", text, re.I))
        names += ["remember"] * bool(re.search(r"\bremember\b", text, re.I))
    return list(dict.fromkeys(names))


def added(
    text: str, specs: Sequence[ToolSpec], embedder: Callable[[], Embedder | None], cache: Path
) -> list[str]:
    """By how near each description is in meaning, and how much of its name was said."""
    if not specs:
        return []
    asked = set(content_terms(text[:READ_CHARACTERS]))
    names = [set(content_terms(re.sub("[_-]", " ", spec.name))) for spec in specs]
    scores = np.array([len(name & asked) / max(len(name), 1) for name in names])
    if model := embedder():
        scores = NAME_BONUS * scores + _vectors(specs, model, cache) @ model.embed([text])[0]
    # A question about the owner's life is for memory, unless a tool is plainly meant.
    least = CLOSE if questions.needs_memory(text, has_evidence=False) else RELATED
    exact = [spec.name for spec in specs if spec.name in text]
    near = [specs[at].name for at in np.argsort(-scores) if scores[at] >= least]
    return list(dict.fromkeys(exact + near))[:MOST_ADDED]


def _vectors(specs: Sequence[ToolSpec], model: Embedder, cache: Path) -> NDArray[np.float32]:
    """Kept on disk, so that a hundred tools add no time to a one-shot command."""
    texts = [f"{re.sub('[_-]', ' ', spec.name)}: {spec.description}" for spec in specs]
    key = hashlib.sha256("\n".join([model.id, *texts]).encode()).digest()
    saved = cache.read_bytes() if cache.exists() else b""
    if saved.startswith(key):
        return np.frombuffer(saved, np.float32, offset=len(key)).reshape(len(texts), -1)
    vectors = model.embed(texts)
    with suppress(OSError), replacing(cache) as scratch:
        scratch.write_bytes(key + vectors.tobytes())
    return vectors
