"""Tools that change the text of one file. Each says what the text becomes; one writes it."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from sagekin.actions.tools import changes, paths
from sagekin.actions.tools.protocol import Args, Effect, Place, Result, Target, ToolError, takes
from sagekin.language.plurals import counted

DIFF_LINES = 5000
"""Beyond this, finding the smallest diff can take minutes, so a preview gives both texts."""


class _Writing(ABC):
    effect: Effect = "write"

    @abstractmethod
    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        """The file's new text, and what to say of the change."""

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        return changes.replacing("write", paths.spelled(args["path"], place), place)

    def run(self, args: Args, place: Place) -> Result:
        path = paths.resolved(args["path"], place)
        if path.is_dir() or args["path"].endswith("/"):
            raise ToolError(f"{args['path']} is a folder. Name a file in it.")
        text, done = self.rewritten(args, path, place)
        if path.is_file() and changes.holds(path, text.encode()):
            return Result(f"{paths.shown(path, place)} held that already.", "agent")
        return Result(done, "agent", changes=(changes.write(path, text.encode()),))

    def preview(self, args: Args, place: Place) -> str:
        path = paths.resolved(args["path"], place)
        new = self.rewritten(args, path, place)[0].splitlines()
        try:
            old = paths.read_text(path, place).splitlines() if path.exists() else []
        except ToolError as error:
            old = [f"({error})"]
        name = paths.shown(path, place)
        if min(len(old), len(new)) > DIFF_LINES:
            return "\n".join([*(f"-{line}" for line in old), *(f"+{line}" for line in new)])
        before = name if path.exists() else "(new file)"
        return "\n".join(difflib.unified_diff(old, new, before, name, lineterm=""))


class WriteFile(_Writing):
    name = "write_file"
    description = "Create a file, or replace all of its text. Folders are made as needed."
    parameters = takes("path", "text")

    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        if (
            "{{secret:" in args["text"]
            and path.is_file()
            and place.holds_secret(changes.keep(path).text)
        ):
            raise ToolError("That would put a secret's name in place of its value. Use edit_file.")
        verb = "Replaced" if path.exists() else "Created"
        size = counted(len(args["text"].splitlines()), "line")
        return args["text"], f"{verb} {paths.shown(path, place)} ({size})."


class AppendFile(_Writing):
    name = "append_file"
    description = "Add lines to the end of a file."
    parameters = takes("path", "text")

    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        old = paths.read_text(path, place) if path.exists() else ""
        lines, end = args["text"].strip("\r\n").splitlines(), "\r\n" if "\r\n" in old else "\n"
        gap = end if old and not old.endswith("\n") else ""
        done = f"Added {counted(len(lines), 'line')} to {paths.shown(path, place)}."
        return old + gap + "".join(line + end for line in lines), done


class EditFile(_Writing):
    name = "edit_file"
    description = "Replace exact text in a file. With all, replace it everywhere in the file."
    parameters = takes("path", "old", "new", all="boolean")

    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        text, name = paths.read_text(path, place), paths.shown(path, place)
        old, new = args["old"], args["new"]
        if "\r\n" in text and "\r" not in old + new:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if not old:
            raise ToolError("The old text is empty. To add text, use append_file.")
        if not (count := text.count(old)):
            raise ToolError(f"{name} does not hold the old text. Read it, and copy the text.")
        if count > 1 and not args.get("all"):
            raise ToolError(
                f'{name} holds the old text {count} times. Add "all": true, or give more of it.'
            )
        return text.replace(old, new), f"Edited {name} ({counted(count, 'place')})."
