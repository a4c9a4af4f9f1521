"""The list tools. Each settles which list is meant, and so which file the law rules on."""

import difflib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sagekin.actions.tools.files import paths, planning, steps, undoing
from sagekin.actions.tools.lists import edits, matching
from sagekin.actions.tools.lists.catalog import SUFFIXES, Catalog, Found, lists_in
from sagekin.actions.tools.lists.edits import MAX_CHOICES, Edit, listed
from sagekin.actions.tools.lists.notes import Note, Section
from sagekin.actions.tools.protocol import (
    Args,
    Effect,
    Place,
    Result,
    Target,
    Tool,
    ToolError,
    takes,
)
from sagekin.errors import UnclearError
from sagekin.language.references import RELATED, SYNONYMOUS
from sagekin.language.words import is_in

MAX_ITEMS, MAX_CHARACTERS = 100, 500
_TEXT = {"type": "string", "maxLength": MAX_CHARACTERS}
_ITEMS = {"type": "array", "items": _TEXT, "maxItems": MAX_ITEMS}
_BUT = _ITEMS | {"description": "With no items, all but these are ticked off."}


def list_tools() -> list[Tool]:
    return [
        ListTool("list_read", "Say what is on a list.", edits.read, "read"),
        ListTool("list_add", "Add items to a list.", edits.add, verb="add"),
        ListTool("list_tick", "Tick off items on a list.", edits.tick, verb="tick off"),
        ListTool("list_remove", "Remove items from a list.", edits.remove, verb="remove"),
        ListTool("list_clear", "Remove every item from a list.", edits.clear),
    ]


@dataclass(frozen=True)
class ListTool:
    """`verb` is what it does to items, if it takes any."""

    name: str
    description: str
    edit: Callable[[Note, Section, str, Sequence[str]], Edit]
    effect: Effect = "write"
    verb: str = ""

    @property
    def parameters(self) -> dict[str, Any]:
        properties = {"list": _TEXT} | ({"items": _ITEMS} if self.verb else {})
        others = {"but": _BUT} if self.edit is edits.tick else {}
        return takes(**properties, **others) | {"required": list(properties)}

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        found = self._find(args, place)
        if found:
            with suppress(ToolError):  # A failure is left for the run, so that it is recorded.
                self._edited(found, args, place)
        path = found.path if found else _new_path(args, place)
        if not found and self.edit is not edits.add and not path.is_file():
            return [paths.aim("read", place.workspace, place)]
        if self.effect == "read":
            return [paths.aim("read", path, place)]
        return undoing.losing("write", path, place)

    def run(self, args: Args, place: Place) -> Result:
        found, edit = self._planned(args, place)
        result = Result(edit.report, "document" if edit.quotes else "agent")
        if edit.text == found.note.text:
            return result
        steps.check(written := [planning.writing(found.path, edit.text.encode())])
        return planning.carried_out(
            planning.FilePlan(result.text, written, origin=result.origin), place
        )

    def preview(self, args: Args, place: Place) -> str:
        found, edit = self._planned(args, place)
        name = paths.shown(found.path, place)
        before = name if found.path.exists() else "(new file)"
        old, new = found.note.text.splitlines(), edit.text.splitlines()
        return "\n".join(difflib.unified_diff(old, new, before, name, lineterm=""))

    def _planned(self, args: Args, place: Place) -> tuple[Found, Edit]:
        if found := self._find(args, place):
            return found, self._edited(found, args, place)
        # The law has ruled on this path, so a note that it kept from the search is open by now.
        path = paths.resolved(str(_new_path(args, place)), place)
        if not (path.is_file() or self.edit is edits.add):
            raise self._missing(args, place)
        note = Note(paths.read_text(path, place) if path.exists() else "", path.suffix)
        found = next(lists_in(note, path, path.stem))
        edit = self._edited(found, args, place)
        if not path.exists():
            edit = replace(edit, report=f"{edit.report} It is a new list.")
        return found, edit

    def _edited(self, found: Found, args: Args, place: Place) -> Edit:
        where, heading = paths.shown(found.path, place), found.section.heading
        is_part = bool(heading) and found.name.endswith(f": {heading}")
        is_part = is_part and found.section.items != found.note.whole.items
        where = f"{heading} in {where}" if is_part else where
        try:
            items = self._items(args) or edits.all_but(found.section, where, args.get("but", ()))
            edit = self.edit(found.note, found.section, where, items)
        except UnclearError as error:  # It reaches the owner without passing the effector.
            raise UnclearError(place.redact(str(error))) from None
        return replace(
            edit,
            quotes=edit.quotes or "but" in args or (is_part and not is_in(heading, args["list"])),
        )

    def _find(self, args: Args, place: Place) -> Found | None:
        said, items, catalog = args["list"].strip(), self._items(args), self._catalog(place)
        found = catalog.named(said) if said else []
        is_unnamed = matching.is_unnamed(said)
        if not (found or is_unnamed):
            # The reply names the list, so a loose guess does no harm where nothing is written.
            found = catalog.meant(said, RELATED if self.effect == "read" else SYNONYMOUS)
        if self.edit in (edits.tick, edits.remove):
            # What is done is ticked off wherever it stands, though the wrong list was named.
            may_look_further = not found or self.edit is edits.tick
            sought = items or args["but"]
            elsewhere = catalog.every if may_look_further else list
            found = _holding(found, sought) or _holding(elsewhere(), sought) or found
        if not found and is_unnamed:
            found = catalog.every()
        found = [each for each in found if not any(_is_within(each, other) for other in found)]
        if len(found) > 1:
            names = listed([each.name for each in found], "or", MAX_CHOICES)
            raise UnclearError(place.redact(f"Which list: {names}?"))
        if not found and is_unnamed and self.edit is edits.add:
            raise UnclearError("What should the new list be called?")
        return found[0] if found else None

    def _items(self, args: Args) -> list[str]:
        lines = (line for item in args.get("items", ()) for line in item.splitlines())
        items = [item for line in lines if (item := " ".join(line.split()).removeprefix("- "))]
        if self.verb and not (items or args.get("but")):
            raise UnclearError(f"What should I {self.verb}?")
        return list(dict.fromkeys(items))

    def _catalog(self, place: Place) -> Catalog:
        return Catalog(place.workspace, place.may_read)

    def _missing(self, args: Args, place: Place) -> ToolError:
        names, said = self._catalog(place).names(), args["list"].strip()
        absent = "" if matching.is_unnamed(said) else f"There is no list called {said}. "
        others = f"You have {listed(names)}." if names else "You have no lists yet."
        return ToolError(absent + others)


def _is_within(part: Found, whole: Found) -> bool:
    return part.path == whole.path and set(part.section.items) < set(whole.section.items)


def _holding(lists: Sequence[Found], said: Sequence[str]) -> list[Found]:
    """Those that hold the most of these items. A closer wording settles nothing."""

    def held(found: Found) -> int:
        fits = [max((edits.fit(s, item) for item in found.section.items), default=0) for s in said]
        live = sum(fit > 2 * len(matching.Fit) for fit in fits)
        return live * (len(said) + 1) + sum(map(bool, fits))

    return matching.best(lists, held)


def _new_path(args: Args, place: Place) -> Path:
    said = args["list"].strip()
    stem, dot, suffix = said.rpartition(".")
    stem, suffix = (stem, dot + suffix) if said.lower().endswith(SUFFIXES) else (said, ".md")
    return place.workspace / f"{matching.file_name(stem) or 'list'}{suffix}"
