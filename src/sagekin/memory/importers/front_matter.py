"""The YAML between two rules at the top of a note, as properties."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import yaml

MAX_LINES = 200
MAX_PROPERTIES = 500
MAX_CHARACTERS = 50_000
QUICK_CHARACTERS = 2000
"""The loader in C is ten times as fast, but has no limit on nesting."""
_QUICK = yaml.CBaseLoader
_HEADLINE = re.compile(r"(title|date|created|created_at)\s*:(.*)", re.I)


@dataclass(frozen=True)
class FrontMatter:
    lines: tuple[str, ...] = ()
    """With its rules, and any empty lines above it."""
    properties: tuple[tuple[str, str], ...] = ()
    """Empty if the YAML is broken. A list gives its name once for each item."""

    def stated(self, *names: str) -> str:
        """The first of a title and some dates that it has. Broken YAML may still show them."""
        matched = (field.groups() for line in self.lines if (field := _HEADLINE.match(line)))
        given = {name.lower(): said.strip(" '\"") for name, said in self.properties or matched}
        return next(filter(None, map(given.get, names)), "")

    @property
    def as_text(self) -> str:
        """Less the title and the dates, which every passage carries."""
        kept = (line for line in self.lines if not _HEADLINE.match(line))
        return "".join(line for line in kept if line.strip() != "---").strip()


def split(lines: Iterator[str]) -> tuple[FrontMatter, Iterator[str]]:
    """And the lines that follow it."""
    start = list(islice(lines, MAX_LINES))
    rules = [at for at, line in enumerate(start) if line.strip() == "---"][:2]
    if len(rules) < 2 or "".join(start[: rules[0]]).strip():
        return FrontMatter(), chain(start, lines)
    properties = _properties("".join(start[rules[0] + 1 : rules[1]]))
    return FrontMatter(tuple(start[: rules[1] + 1]), properties), chain(
        start[rules[1] + 1 :], lines
    )


def _properties(text: str) -> tuple[tuple[str, str], ...]:
    """Every value stays as it was typed, so that 6:59 is not 419, nor Norway false."""
    if len(text) > MAX_CHARACTERS:
        return ()
    try:
        parsed = yaml.load(text, _QUICK if len(text) < QUICK_CHARACTERS else yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return ()
    # Aliases can multiply a few lines into millions, so the count is of all that is visited.
    visited = islice(_flattened("", parsed), MAX_PROPERTIES) if isinstance(parsed, dict) else ()
    return tuple((_whole(name), _whole(value)) for name, value in visited if value is not None)


def _flattened(name: str, value: object) -> Iterator[tuple[str, str | None]]:
    yield name, value.strip() if isinstance(value, str) else None
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name} {key}".strip(), inner)
    elif isinstance(value, list):
        for item in value:
            yield from _flattened(name, item)


def _whole(text: str) -> str:
    """An escape in YAML can stand for half a character."""
    return text.encode(errors="replace").decode()
