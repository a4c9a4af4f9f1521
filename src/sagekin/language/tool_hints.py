"""Which built-in tools a message calls for, by the marks that such requests have in English."""

import re
from collections.abc import Sequence

READ_CHARACTERS = 2000

_FILES = ["read_file", "write_file", "append_file", "edit_file", "move_file", "copy_file"]
_FILES += ["delete_file", "list_files", "search_files", "python"]
_ORDER = r"(?:^|[.;:!?,\n]\s*|\b(?:please|then|and|now|also|just|you|you to)\s+)"
_URL = re.compile(r"\b(?:https?://|www\.)\S+|\S+@\S+|\b[\w.-]+\.(?:com|org|net|io|dev)\b\S*", re.I)
_HINTS: Sequence[tuple[str, Sequence[str]]] = (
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
_MEMORY_HINTS = {"recall": r"\b(?:my|our|i|we|memory)\b", "remember": r"\bremember\b"}


def without_material(text: str) -> str:
    """What follows "Translate this:" gives no orders, though a file that it names may be needed."""
    order, *material = re.split(r":\s|\n", text[:READ_CHARACTERS], maxsplit=1)
    return " ".join(
        [order, *(word for word in "".join(material).split() if re.search(r"\w\.\w", word))]
    )


def tools_for(text: str) -> list[str]:
    """A file's name, an address or an order each brings its tools. Plain talk brings none."""
    text = text if len(text) <= READ_CHARACTERS else text[:1000] + text[-1000:]
    bare, addresses = _URL.subn(" ", text.strip())
    names = [name for hint, tools in _HINTS if re.search(hint, bare, re.I) for name in tools]
    if addresses and not all("@" in each for each in _URL.findall(text)):
        names.append("fetch")
    if names:
        names += [name for name, hint in _MEMORY_HINTS.items() if re.search(hint, text, re.I)]
    return list(dict.fromkeys(names))


def names_the_notebook(text: str) -> bool:
    return bool(re.search(r"\b(?:your|the) notebook\b", text, re.I))
