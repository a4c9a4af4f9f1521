"""Putting right what a small model often gets wrong in a call on files, by the request's words."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from sagekin.actions.tools.files import kinds
from sagekin.actions.tools.files.selection import DUPLICATES, FILTERS, NEWEST
from sagekin.language.intent import VERY_SURE
from sagekin.language.words import content_terms, fold
from sagekin.models.carriers.protocol import ToolCall
from sagekin.turn.plans.chores.filing import DESCRIBED, Filing

TO_FILL = 0.3
"""The chance of `sort` from which new folders are also to be filled."""
_MEDIA = {kinds.IMAGES, "audio", "videos"}
_CARRYING = {"move_file", "copy_file"}
Args = dict[str, Any]


def mended(call: ToolCall, filing: Filing) -> ToolCall:
    args = {name: it for name, it in call.args.items() if it not in ("", []) or name == "new"}
    key = "source" if "source" in args else "path"
    args = _with_real_filters(args, key, call.name, filing)
    subject = str(args.get(key, ""))
    for name in {"target", "into"} & args.keys():
        args[name] = _placed(str(args[name]), subject, call.name, filing)
    if call.name == "rename_files" and args.get("new") == ".":  # It stumbles at a bare ending.
        endings = re.findall(r"(?<!\w)\.\w+", filing.chore.words)
        args["new"] = next((each for each in endings if each != args.get("old")), ".")
    if call.name == "find_files" and args.get("show") in {"list", "count"} and "top" in args:
        del args["top"]
    if call.name == "delete_file" and subject.endswith("/"):
        if filing.chance_of(DUPLICATES) >= VERY_SURE:  # A double may have any name.
            args = {name: it for name, it in args.items() if name != "name"} | {"only": DUPLICATES}
        args |= {"whole": True} if FILTERS.keys().isdisjoint(args) else {}
    return _with_the_right_tool(replace(call, args=args), subject, filing)


def of_the_newest(call: ToolCall, filing: Filing) -> ToolCall:
    """For "my latest CV", once it is settled which files are CVs."""
    is_many = (
        str(call.args.get("source", "")).endswith("/") and filing.chance_of(NEWEST) >= VERY_SURE
    )
    return replace(call, args={**call.args, "only": NEWEST}) if is_many else call


def question_before(call: ToolCall, filing: Filing) -> str:
    """What to ask the owner, if the model has only guessed the file, or where it goes."""
    source = str(call.args.get("source", call.args.get("path")))
    was_shown = not source.endswith("/") and PurePosixPath(source).name in filing.listing
    if call.name not in {*_CARRYING, "delete_file", "rename_files"} or not was_shown:
        return ""
    if not filing.may_mean(source, DESCRIBED):
        return "Which file do you mean?"
    target = str(call.args.get("target", source)) if call.name == "move_file" else source
    folder = PurePosixPath(target if target.endswith("/") else PurePosixPath(target).parent)
    is_a_guess = folder != PurePosixPath(source).parent and not any(
        map(filing.may_mean, folder.parts)
    )
    return f"Where should {source} go?" if folder.parts and is_a_guess else ""


def of_the_contents(call: ToolCall, filing: Filing) -> ToolCall:
    """A folder's files, with no folder of its name around them, if that is what is meant."""
    source = str(call.args.get("source", ""))
    if not (call.name in _CARRYING and source.endswith("/") and filing.is_for_contents):
        return call
    target = PurePosixPath(str(call.args.get("target", "")))
    is_typed = str(target).casefold() in filing.spoken.casefold()
    is_nested = target.name == PurePosixPath(source).name and len(target.parts) > 1 and not is_typed
    every = {"name": "*"} if FILTERS.keys().isdisjoint(call.args) else {}
    return replace(
        call, args=call.args | every | {"target": f"{target.parent if is_nested else target}/"}
    )


def _with_real_filters(args: Args, key: str, tool: str, filing: Filing) -> Args:
    """To drop a filter widens a call, so one that changes files keeps even a doubtful one."""
    subject, name = str(args.get(key, "")), args.get("name")
    if subject.endswith("/") and _is_one_file(subject, name, filing):
        subject, name = subject.removeprefix("./") + str(name), None
        args = args | {key: subject, "name": None}
    if (
        isinstance(name, str)
        and re.fullmatch(r"\*\.\w+", name)
        and name[2:].lower() not in fold(filing.spoken)
    ):
        # One extension stands for "the videos", of which there are other formats too.
        kind = kinds.kind_of(f"a{name[1:]}")
        args = (
            args | {"name": None, "kind": kind}
            if kind != "code" and filing.speaks_of(kind)
            else args
        )
    if (
        tool == "rename_files"
        and name
        and str(name) in str(args.get("template", args.get("new", "")))
    ):
        args = args if str(name).casefold() in filing.listing.casefold() else args | {"name": None}
    is_one_file = subject in filing.files
    return {
        name: it
        for name, it in args.items()
        if it is not None and not (is_one_file and name in FILTERS and name != "containing")
        if tool != "find_files" or is_grounded(name, it, filing)
    }


def _is_one_file(folder: str, name: object, filing: Filing) -> bool:
    """Whether it is the name of a file in that folder, or one that was only shown as an example."""
    if folder.removeprefix("./") + str(name) in filing.files:
        return True
    is_whole = isinstance(name, str) and "*" not in name and all(kinds.split(name))
    return is_whole and str(name) in filing.listing and fold(str(name)) not in fold(filing.spoken)


def is_grounded(name: str, value: object, filing: Filing) -> bool:
    """A small model also copies filters from its examples."""
    if name in {"containing", "except"}:
        return not set(content_terms(filing.spoken)).isdisjoint(content_terms(str(value)))
    if name == "name":
        known = filing.spoken + ("" if str(value).startswith("*.") else f" {filing.listing}")
        return any(piece in fold(known) for piece in re.findall(r"[^\W_]+", fold(str(value))))
    return name != "kind" or filing.speaks_of(str(value))


def _placed(target: str, source: str, tool: str, filing: Filing) -> str:
    """A folder that is called by its last name alone is the one that is there."""
    path = PurePosixPath(target)
    if tool == "pack":
        folder = next(
            (p for p in filing.entries if p.casefold() == f"{path.parent}/".casefold()), ""
        )
        target = folder.removeprefix("./") + path.name if folder and path.suffix else target
        if path.name in filing.listing and path.name.casefold() not in filing.spoken.casefold():
            target = str(path.with_name(f"{PurePosixPath(source).name or 'files'}-{{date}}.zip"))
        return re.sub(r"\$\(date[^()]*\)|\{date\}|YYYY-?MM-?DD", str(filing.today), target)
    if tool == "copy_file" and source in filing.files and PurePosixPath(source).parent == path:
        return f"{source}.bak"
    is_a_file = str(path) in filing.files or (
        source.endswith("/") and kinds.kind_of(path.name) != kinds.OTHER and len(path.parts) > 1
    )
    if is_a_file and path.name.casefold() not in filing.spoken.casefold():
        return f"{path.parent}/"  # It took a file of that folder for the folder.
    if not kinds.split(path.name)[1] and kinds.split(PurePosixPath(source).name)[1]:
        target = f"{target.rstrip('/')}/"
    said = f"/{target.strip('/')}/".casefold()
    there = [each for each in filing.entries if f"/{each}".casefold().endswith(said)]
    if not (there or filing.names(target)):  # It came from an example.
        named = [p for p in filing.entries if p.endswith("/") and filing.names(p)]
        others = [each for each in named if not source.startswith(each)]
        there = others if len(others) == 1 else []
    return min(there, key=len) if there and not target.startswith(("/", "~")) else target


def _with_the_right_tool(call: ToolCall, subject: str, filing: Filing) -> ToolCall:
    args, held = call.args, filing.entries.get(subject, "")
    is_to_fill = held and filing.chore.chances.get("sort", 0) >= TO_FILL
    if call.name == "make_folder" and args.get("inside") and is_to_fill:
        return ToolCall("sort_files", {"path": subject, "by": "kind", "folders": args["inside"]})
    if call.name == "rename_files" and subject in filing.files:
        return _on_one_file(call, PurePosixPath(subject), filing)
    old = str(args.get("old", ""))
    if call.name == "replace_text" and old and old in held and kinds.kind_of(held) in _MEDIA:
        return ToolCall("rename_files", {**args, "old": kinds.split(old)[0]})  # Songs have no text.
    return call


def _on_one_file(call: ToolCall, path: PurePosixPath, filing: Filing) -> ToolCall:
    """Words that are not in its name are in its text, or else what is new is its whole name."""
    args = call.args
    old, new = str(args.get("old", "")), str(args.get("template") or args.get("new") or "{}")
    if "{" in new or (old and old.casefold() in path.name.casefold()):
        return call
    if old not in {"", new}:
        replacing = ToolCall("replace_text", {"path": str(path), "old": old, "new": new})
        return replacing if "replace" in filing.chore.chances else call
    name = new if kinds.split(new)[1] else f"{new}{path.suffix}"
    return ToolCall("move_file", {"source": str(path), "target": str(path.parent / name)})
