"""Mending a small model's commonest mistakes: guesses and the wrong quotes."""

import ast
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sagekin.actions.tools.python import MAX_FILES
from sagekin.language import intent, verbs
from sagekin.language.words import content_terms, name_terms, spaced
from sagekin.models.carriers.protocol import ToolCall
from sagekin.turn.plans.chores.routing import nearby
from sagekin.turn.steps import Step

_WRITERS = {"write_file", "append_file", "edit_file"}
_ON_A_FILE = {"append_file", "edit_file", "read_file", "move_file", "copy_file"}
_QUOTED = re.compile(r"""'([^'\n]{1,255})'|"([^"\n]{1,255})\"""")
_MARK = re.compile(r"([-*+] )(\[.\] )?")
_MOST_NAMES, _TAIL = 200, 1000


def with_files(call: ToolCall, workspace: Path) -> ToolCall:
    """Python is given the workspace's files that its code names, for the gate to rule on."""
    code = call.args.get("code")
    if call.name != "python" or not isinstance(code, str) or call.args.get("files"):
        return call
    files = _existing(_quoted(code), workspace)[:MAX_FILES] if re.search("open|Path", code) else []
    return replace(call, args={"code": code} | ({"files": files} if files else {}))


def located(call: ToolCall, request: str, workspace: Path) -> ToolCall:
    """A file that is called by its name alone is the one of that name, in whichever folder."""
    key = "source" if "source" in call.args else "path"
    name = str(call.args.get(key, "/"))
    is_for_one = call.name in _ON_A_FILE or (
        call.name == "write_file" and intent.only_adds(request)
    )
    if not is_for_one or "/" in name or _existing([name], workspace):
        return call
    there = [file for file in nearby(workspace) if file.name == name]
    return replace(call, args=call.args | {key: str(there[0])}) if len(there) == 1 else call


def as_items(call: ToolCall, workspace: Path) -> ToolCall:
    """Lines that are added to a list get the list's mark. Nothing else is taken from the file."""
    path, lines = str(call.args.get("path")), str(call.args.get("text", "")).splitlines(True)
    if call.name != "append_file" or not _existing([path], workspace):
        return call
    with suppress(OSError), (workspace / path).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
        last = file.read().decode(errors="replace").rstrip().rpartition("\n")[2]
        if (mark := _MARK.match(last)) and all(line[:1].isalnum() for line in lines):
            opening = mark[1] + "[ ] " * bool(mark[2])
            return replace(call, args=call.args | {"text": "".join(opening + e for e in lines)})
    return call


def sparing(call: ToolCall, request: str, steps: Sequence[Step]) -> ToolCall:
    """Asked to add to a file, it may write the new line over all that it has just read there."""
    read = ToolCall("read_file", {"path": call.args.get("path")})
    held = [step.text for step in steps if step.call == read and step.status == "done"]
    if call.name != "write_file" or not held:
        return call
    old = [line.strip() for line in held[-1].splitlines() if line.strip()]
    is_lost = old and not any(line in str(call.args.get("text")) for line in old)
    is_named = Path(str(call.args["path"])).name.casefold() in request.casefold()
    is_a_list = all(_MARK.match(line) for line in old if not line.startswith("#"))
    adds = intent.only_adds(request) or (is_a_list and not is_named)
    return replace(call, name="append_file") if is_lost and adds else call


def is_unmentioned(call: ToolCall, spoken: str, steps: Sequence[Step]) -> bool:
    """Whether it would move a file that the owner did not speak of, and no search led to."""
    source = str(call.args.get("source", ""))
    if call.name != "move_file" or "*" in source:
        return False
    is_found = any(
        s.call.name in {"search_files", "read_file"} and source in f"{s.subject}{s.text}"
        for s in steps
    )
    own = name_terms(spaced(os.path.splitext(source)[0]))  # noqa: PTH122
    is_spoken = source in spoken or not set(own).isdisjoint(name_terms(spaced(spoken)))
    return not (is_found or is_spoken)


def look_first(
    call: ToolCall, request: str, steps: Sequence[Step], workspace: Path, *, can_recall: bool
) -> ToolCall:
    """A read or a recall in place of a write that would be a guess without it."""
    if call.name not in _WRITERS:
        return call
    known = {str(value) for step in steps for value in _paths_seen(step.call)}
    if call.name == "append_file":
        known.add(str(call.args.get("path")))
    words = [word.rstrip(".") for word in re.findall(r"[\w./-]+", request)]
    for name in _existing([*words, *_quoted(request), str(call.args.get("path"))], workspace):
        moves_on = verbs.only_moves(request, name)  # Such a file need not be read.
        if name not in known and (name == call.args.get("path") or not moves_on):
            return ToolCall("read_file", {"path": name})
    # An edit comes after the read that it needs.
    only_read = call.name == "edit_file" and all(step.call.name == "read_file" for step in steps)
    if can_recall and (only_read or not steps):
        written = content_terms(str(call.args.get("text") or call.args.get("new")))
        seen = content_terms("\n".join([request, *(step.text for step in steps)]))
        if not set(written) <= set(seen):
            return ToolCall("recall", {"query": request})
    return call


def requoted(call: ToolCall, steps: Sequence[Step]) -> ToolCall:
    """It writes ' for ", to spare itself the backslash that JSON needs."""
    path, old, new, text = (call.args.get(key) for key in ("path", "old", "new", "text"))
    if call.name == "edit_file" and isinstance(old, str) and isinstance(new, str):
        reads = [step.text for step in steps if step.call == ToolCall("read_file", {"path": path})]
        if reads and old not in reads[-1] and (meant := old.replace("'", '"')) in reads[-1]:
            return replace(call, args=call.args | {"old": meant, "new": new.replace("'", '"')})
    if (
        call.name == "write_file"
        and str(path).endswith(".json")
        and re.match(r"[\s\[{]+'", str(text))
    ):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            mended = json.dumps(ast.literal_eval(str(text).strip()), ensure_ascii=False)
            return replace(call, args=call.args | {"text": f"{mended}\n"})
    return call


def _paths_seen(call: ToolCall) -> list[object]:
    files = call.args.get("files")
    named = [call.args.get(key) for key in ("path", "target")]
    return named + (files if isinstance(files, list) else [])


def _quoted(text: str) -> list[str]:
    return [single or double for single, double in _QUOTED.findall(text)]


def _existing(names: Sequence[str], workspace: Path) -> list[str]:
    inside = [name for name in dict.fromkeys(names) if not re.match(r"[/~]|.*\.\./", name)]
    # os.path answers False where Path raises, as for a name that is too long.
    return [name for name in inside[:_MOST_NAMES] if os.path.isfile(workspace / name)]  # noqa: PTH113
