"""The `set_values` tool, which changes settings by their keys."""

import difflib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import yaml
from tomlkit.exceptions import TOMLKitError

from sagekin.actions.tools.files import paths
from sagekin.actions.tools.files.writers import BOM, Writing
from sagekin.actions.tools.protocol import Args, Place, ToolError, takes
from sagekin.actions.tools.settings import jsons, lines, tomls, yamls

MOST_BYTES = 1_000_000
_SWITCHES = [("false", "true"), ("no", "yes"), ("off", "on"), ("disabled", "enabled"), ("0", "1")]
_SECRET = re.compile(r"passw|secret|token|(?:api|private)[_-]?key", re.I)
FAULTS = (ValueError, IndexError, RecursionError, yaml.YAMLError, TOMLKitError)


class Format(Protocol):
    def values(self, text: str) -> dict[str, str]: ...

    def changed(self, text: str, key: str, value: str) -> str: ...


_FORMATS: dict[str, Format] = {".json": jsons, ".jsonc": jsons, ".toml": tomls}
_FORMATS |= {".yaml": yamls, ".yml": yamls}
_BY_LINE = {".ini", ".cfg", ".conf", ".config", ".env", ".properties", ".service", ".cnf"}


def is_settings(name: str) -> bool:
    """By its name. The tool itself tries any other file as lines of settings."""
    suffixes = set(Path(f"a{name}".lower()).suffixes)
    return not suffixes.isdisjoint({*_FORMATS, *_BY_LINE}) or name.endswith(("config", "rc"))


def values_in(path: Path, place: Place) -> dict[str, str]:
    return _values(_text(path, place), path, place)


def shown(key: str, value: str) -> str:
    return "(hidden)" if _SECRET.search(key) and len(value) > 5 else value[:80]


class SetValues(Writing):
    name = "set_values"
    description = (
        "Change settings in a YAML, TOML, JSON, INI or .env file, keeping comments and layout. "
        "Keys are dotted, as in server.port. With add, a key may be new, or a list to add to."
    )
    parameters = takes(
        "path",
        values={
            "type": "object",
            "additionalProperties": {"type": ["string", "number", "boolean"]},
            "minProperties": 1,
            "maxProperties": 50,
        },
        add="boolean",
    ) | {"required": ["path", "values"]}

    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        text, name, said = _text(path, place), paths.shown(path, place), []
        line_end = "\n" if "\n" in text or "\r" not in text else "\r"
        text = text.replace(line_end, "\n")
        for asked, given in args["values"].items():
            before = _values(text, path, place)
            key = _key(asked, before, name, may_add=args.get("add", False))
            value = _like(
                before.get(key, ""), given if isinstance(given, str) else json.dumps(given)
            )
            try:
                text = _format(path).changed(text, key, value)
                after = _format(path).values(text)
            except FAULTS:
                after = {}
            differing = {k for k in {*before, *after} if before.get(k) != after.get(k)}
            if len(differing) > 1 or not any(f"{k}.".startswith(f"{key}.") for k in after):
                raise ToolError(f"I cannot set {key} to {value[:80]!r} without harming {name}.")
            was = f" (it was {shown(key, before[key]) or 'empty'})" if key in before else ""
            said.append(f"{key} to {shown(key, after.get(key, value))}{was}")
        return text.replace("\n", line_end), f"In {name}, set {' and '.join(said)}."


def _format(path: Path) -> Format:
    return next(
        (_FORMATS[s] for s in reversed(Path(path.name.lower()).suffixes) if s in _FORMATS), lines
    )


def _text(path: Path, place: Place) -> str:
    if len(text := paths.read_text(path, place)) > MOST_BYTES:
        raise ToolError(f"{paths.shown(path, place)} is over 1 MB. Use edit_file.")
    return text.removeprefix(BOM)


def _values(text: str, path: Path, place: Place) -> dict[str, str]:
    try:
        return _format(path).values(text)
    except FAULTS as error:
        cause = " ".join(str(error).split())[:200]
        raise ToolError(f"{paths.shown(path, place)} does not parse as it is: {cause}") from None


def _key(asked: str, known: Mapping[str, str], name: str, *, may_add: bool) -> str:
    """The end of a key will do, in any letter case, if no other key ends so."""
    if asked in known:
        return asked
    fitting = [key for key in known if f".{key}".casefold().endswith(f".{asked}".casefold())]
    if len(fitting) > 1:
        raise ToolError(f"{asked} could be {' or '.join(fitting[:6])}. Give the whole key.")
    if fitting or (may_add and asked.strip(". ") and asked.isprintable()):
        return fitting[0] if fitting else asked
    near = ", ".join(difflib.get_close_matches(asked, known, 8, 0)) or "none"
    raise ToolError(
        f'{name} has no setting {asked[:80]}. It has {near}. To make it, add "add": true.'
    )


def _like(old: str, new: str) -> str:
    """A switch keeps its own words, so "off" becomes False where True stood."""
    own = next((pair for pair in _SWITCHES if old.lower() in pair), None)
    said = next((pair.index(new.lower()) for pair in _SWITCHES[:-1] if new.lower() in pair), None)
    if not own or said is None:
        return new
    return own[said].upper() if old.isupper() else own[said].title() if old.istitle() else own[said]
