"""The question put to a model that has named a folder and no filter: which of its files?

A small model leaves out an argument that is optional, and so takes a whole folder for "the videos
in it". It does well when it must choose among the sets that are really there.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from sagekin.actions.tools.files.groups import Group
from sagekin.actions.tools.files.selection import FILTERS
from sagekin.models.carriers.protocol import ToolCall

MOST_CHOICES, FEWEST_ALIKE = 7, 3
_ON_MANY = {"move_file", "copy_file", "delete_file", "pack", "rename_files", "sort_files"}
_BY_NAME = {"name", "kind", "except", "containing", "only"}


def choices_for(
    call: ToolCall, groups: Sequence[Group], is_named: Callable[[str], bool]
) -> dict[str, ToolCall]:
    """Each is in words, and the call as it stands comes first. `is_named` judges a folder."""
    key = "source" if "source" in call.args else "path"
    subject = str(call.args.get(key, ""))
    if call.name not in _ON_MANY or not _BY_NAME.isdisjoint(call.args) or not groups:
        return {}
    is_folder, parent = subject.endswith("/"), f"{PurePosixPath(subject).parent}/"
    folder, target = subject if is_folder else parent, str(call.args.get("target", "\0"))
    total = _count(groups[0], folder)
    choices = {f"all {total} files in {folder}" if is_folder else f"only {subject}": call}
    # These take each file for what it is, so they need no telling which.
    sorts_itself = "old" in call.args or call.args.get("by") in {"kind", "extension", "name"}
    counts = set[tuple[int, str]]()

    def offer(words: str, group: Group, **where: object) -> None:
        args = {name: it for name, it in call.args.items() if name != "whole"}
        args |= group.filter | where
        if not is_folder and "target" in args and call.name != "pack":
            args["target"] = target.removesuffix(PurePosixPath(subject).name).rstrip("/") + "/"
        choices[words] = replace(call, args=dict(sorted(args.items(), key=_as_taught)))

    for group in groups[1:]:
        count, like = _count(group, folder), _example(group, folder)
        if not count or not (is_folder or (group.is_said and _fits(subject, group))):
            continue
        is_a_part = count < total and not sorts_itself if is_folder else count >= FEWEST_ALIKE
        if is_a_part and (count, like) not in counts:
            counts.add((count, like))
            offer(f"the {count} {group.called} in {folder}, like {like}", group, **{key: folder})
        others = [f for f in group.held if not (_is_in(f, folder) or _is_in(f, target))]
        is_meant = not is_named(folder) or all(map(is_named, others))
        if group.is_said and others and is_meant:
            every = sum(n for f, (n, _) in group.held.items() if not _is_in(f, target))
            if every >= FEWEST_ALIKE:
                words = f"the {every} {group.called} in all folders, like {like}"
                offer(words, group, **{key: "./", "subfolders": True})
    return dict(list(choices.items())[:MOST_CHOICES]) if len(choices) > 1 else {}


def _as_taught(argument: tuple[str, object]) -> int:
    return 0 if argument[0] in {"path", "source"} else 1 if argument[0] in FILTERS else 2


def _is_in(folder: str, top: str) -> bool:
    return top == "./" or folder.startswith(top)


def _count(group: Group, top: str) -> int:
    return sum(count for folder, (count, _) in group.held.items() if _is_in(folder, top))


def _example(group: Group, top: str) -> str:
    return next((name for folder, (_, name) in group.held.items() if _is_in(folder, top)), "")


def _fits(path: str, group: Group) -> bool:
    pieces = (piece.strip("*").casefold() for piece in group.filter["name"].split(","))
    return any(piece in PurePosixPath(path).name.casefold() for piece in pieces)
