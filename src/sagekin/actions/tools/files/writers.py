"""Tools that change the text of files. Each says what the text becomes."""

import re
from abc import abstractmethod
from pathlib import Path

from sagekin.actions.tools.files import paths, texts, undoing
from sagekin.actions.tools.files.planning import FilePlan, Planned, some, writing
from sagekin.actions.tools.files.selection import FILTERS, Selected, selected
from sagekin.actions.tools.files.steps import Rewrite
from sagekin.actions.tools.protocol import Args, Place, ToolError, takes
from sagekin.language.plurals import counted

BOM = "\ufeff"


class Writing(Planned):
    """Of one file, which keeps its line ends and its byte order mark, and must still parse."""

    @abstractmethod
    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        """The file's new text, and what to say of the change."""

    def plan(self, args: Args, place: Place) -> FilePlan:
        spelled, path = paths.spelled(args["path"], place), paths.resolved(args["path"], place)
        is_unseen = place.verdict_on(spelled) == "deny"
        if is_unseen and (path.exists() or paths.aim("write", spelled, place).place != "workspace"):
            raise ToolError(f"The law does not let me read {args['path']}.")
        if path.is_dir() or args["path"].endswith("/"):
            raise ToolError(f"{args['path']} is a folder. Name a file in it.")
        text, done = self.rewritten(args, path, place)
        if path.is_file() and path.stat().st_size <= paths.MAX_FILE:
            old = path.read_bytes().decode(errors="replace")
            text = BOM * old.startswith(BOM) + text.removeprefix(BOM * old.startswith(BOM))
            texts.check_still_parses(path, old, text, place)
        if path.is_file() and undoing.holds(path, text.encode()):
            return FilePlan(f"{paths.shown(path, place)} held that already.")
        return FilePlan(done, [writing(path, text.encode())])


class WriteFile(Writing):
    name = "write_file"
    description = "Create a file, or replace all of its text. Folders are made as needed."
    parameters = takes("path", "text")

    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        if (
            "{{secret:" in args["text"]
            and path.is_file()
            and place.holds_secret(undoing.keep(path).text)
        ):
            raise ToolError("That would put a secret's name in place of its value. Use edit_file.")
        verb = "Replaced" if path.exists() else "Created"
        size = counted(len(args["text"].splitlines()), "line")
        text, old = args["text"], paths.head_of(path)
        if "\r" not in text and "\n" in text and 0 < old.count(b"\r\n") == old.count(b"\n"):
            text, size = text.replace("\n", "\r\n"), f"{size}, with its Windows line ends"
        return text, f"{verb} {paths.shown(path, place)} ({size})."


class AppendFile(Writing):
    name = "append_file"
    description = "Add lines to the end of a file."
    parameters = takes("path", "text")

    def rewritten(self, args: Args, path: Path, place: Place) -> tuple[str, str]:
        old = paths.read_text(path, place) if path.exists() else ""
        lines, end = args["text"].strip("\r\n").splitlines(), "\r\n" if "\r\n" in old else "\n"
        gap = end if old and not old.endswith("\n") else ""
        done = f"Added {counted(len(lines), 'line')} to {paths.shown(path, place)}."
        return old + gap + "".join(line + end for line in lines), done


class EditFile(Writing):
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
        old, new = (old, new) if old in text else _reindented(text, old, new)
        old, new = (old, new) if old in text else _what_differs(text, old, new)
        if not (count := text.count(old)):
            raise ToolError(f"{name} does not hold the old text. Read it, and copy the text.")
        if count > 1 and not args.get("all"):
            raise ToolError(
                f'{name} holds the old text {count} times. Add "all": true, or give more of it.'
            )
        return text.replace(old, new), f"Edited {name} ({counted(count, 'place')})."


def _reindented(text: str, old: str, new: str) -> tuple[str, str]:
    """If the old lines stand in the text with other indents, both are given those indents."""
    lines, said = text.split("\n"), old.strip("\r\n").split("\n")
    bare, sought = [line.strip() for line in lines], [line.strip() for line in said]
    starts = (at for at, line in enumerate(bare) if line and line == sought[0])
    at = next((at for at in starts if bare[at : at + len(sought)] == sought), None)
    if at is None:
        return old, new
    found, wanted = lines[at : at + len(said)], new.strip("\r\n").split("\n")
    indents = {_indent(a): _indent(b) for a, b in zip(said[::-1], found[::-1], strict=True)}
    if list(map(_indent, wanted)) == list(map(_indent, said)):
        mended = [_indent(a) + b.lstrip(" \t") for a, b in zip(found, wanted, strict=True)]
    else:
        shifted = (_indent(found[0]) + each.removeprefix(_indent(said[0])) for each in wanted)
        mended = [
            indents[_indent(line)] + line.lstrip(" \t") if _indent(line) in indents else other
            for line, other in zip(wanted, shifted, strict=True)
        ]
    if not new.strip():  # The lines go, with their ends.
        return "\n".join(found) + "\n" * (at + len(said) < len(lines)), ""
    return "\n".join(found).removesuffix("\r"), "\n".join(mended)


def _what_differs(text: str, old: str, new: str) -> tuple[str, str]:
    """Less the lines that both begin or end with, which are often copied loosely."""
    was, now = old.split("\n"), new.split("\n")
    for end in (0, -1):
        while min(len(was), len(now)) > 1 and was[end] == now[end]:
            del was[end], now[end]
    return ("\n".join(was), "\n".join(now)) if text.count("\n".join(was)) == 1 else (old, new)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


class ReplaceText(Planned):
    name = "replace_text"
    description = "Replace a text in every file that holds it, in a folder and below it."
    parameters = takes("path", "old", "new", **FILTERS)

    def plan(self, args: Args, place: Place) -> FilePlan:
        old, new = args["old"], args["new"]
        if not old:
            raise ToolError("The old text is empty.")
        found = selected(args["path"], args, place, deep=True, or_itself=False).or_fail()
        anywhere = re.compile(re.escape(old), re.I)
        holders = {f: text for f in found.files if anywhere.search(text := _editable(f))}
        unfit = [f for f in found.files if _is_unfit(f) and texts.holds(f, old.casefold())]
        skipped = some([paths.shown(file, place) for file in unfit])
        note = found.note + f" I cannot edit {skipped}, which also has it." * bool(unfit)
        note += _hidden_holders(args, found, place)
        # "Ann" is not meant in "Annual", nor 10.0.0.1 in 10.0.0.15.
        whole = (
            r"(?<![^\W_])" * old[0].isalnum() + re.escape(old) + r"(?![^\W_])" * old[-1].isalnum()
        )
        ways = [re.compile(whole), re.compile(whole, re.I)]
        if not (way := next((w for w in ways if any(map(w.search, holders.values()))), None)):
            unless = ", except inside longer words" * bool(holders)
            raise ToolError(f"No file {found.described} holds {old!r}{unless}.{note}")
        steps, places, others = [], 0, sum(len(anywhere.findall(text)) for text in holders.values())
        for file, text in holders.items():
            changed, count = way.subn(lambda _: new, text)
            if changed != text:
                if not new.isascii() and re.search("[\udc80-\udcff]", text):
                    raise ToolError(
                        f"{paths.shown(file, place)} is not UTF-8, so it cannot take {new!r}."
                    )
                texts.check_still_parses(file, text, changed, place)
                steps.append(Rewrite(file, changed.encode(errors="surrogateescape")))
            places += count
        if not steps:
            return FilePlan(f"The files {found.described} held that already.")
        names = some([paths.shown(step.path, place) for step in steps])
        said = f"{counted(places, 'place')} in {counted(len(steps), 'file')}: {names}."
        left = f" I left {others - places:,} in another letter case or inside a longer word."
        return FilePlan(
            f"Replaced {old!r} by {new!r} at {said}{left * (others > places)}{note}", steps
        )


def _hidden_holders(args: Args, found: Selected, place: Place) -> str:
    """A hidden file, such as .env, is changed only if it is named, so the owner must hear of it."""
    if found.is_one or "name" in args or "*" in args["path"]:
        return ""
    sought = {**args, "name": ".*", "containing": args["old"]}
    hidden = selected(args["path"], sought, place, deep=True, or_itself=False)
    names = some([paths.shown(file, place) for file in hidden.files])
    left = f" I left {names}, which also has it: name a hidden file to have it changed."
    return left * bool(hidden.files) + hidden.note


def _is_unfit(file: Path) -> bool:
    """It may hold text, which is too long, or is UTF-16 or inside a document."""
    head = paths.head_of(file)
    return file.stat().st_size > paths.MAX_FILE or b"\0" in head or not texts.is_plain(head)


def _editable(file: Path) -> str:
    """Bytes that are not UTF-8 are carried through as they are. It is empty for a binary file."""
    data = file.read_bytes() if file.stat().st_size <= paths.MAX_FILE else b""
    return (
        data.decode(errors="surrogateescape")
        if b"\0" not in data and texts.is_plain(data[:8])
        else ""
    )
