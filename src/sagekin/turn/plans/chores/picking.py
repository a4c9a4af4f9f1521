"""The question put to a model that has named a folder and no filter: which of its files?

A small model leaves out an argument that is optional, and so takes a whole folder for "the videos
in it", or one file for "the installers". It does well when it must choose among the sets that are
really there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from sagekin.actions.tools.files import kinds
from sagekin.actions.tools.files.groups import Group
from sagekin.actions.tools.files.selection import FILTERS
from sagekin.language.words import content_terms, spaced, terms, words
from sagekin.models.carriers.protocol import ToolCall
from sagekin.turn.plans.chores.filing import Filing

MOST_CHOICES, FEWEST_ALIKE, FEWEST_SCATTERED = 7, 2, 3
_TAKING = {"move_file", "copy_file", "delete_file", "pack"}
_ON_MANY = {*_TAKING, "rename_files", "sort_files"}
_BY_NAME = {"name", "kind", "except", "containing", "only"}
_BY_TIME = {"during", "older_than", "newer_than"}
Filters = Mapping[str, Any]


def choices_for(
    call: ToolCall, filing: Filing, groups: Sequence[Group], before: ToolCall | None
) -> dict[str, ToolCall]:
    """Each is in words. `before` is the last change that the same request has made."""
    if call.name not in _ON_MANY or not groups:
        return {}
    picker = _Picker(call, filing, groups)
    sets = dict([*picker.again(before), *picker.of_the_period()])
    if _BY_NAME.isdisjoint(call.args):
        sets |= picker.of_the_groups()
    # The model leans to the first, so that is any set that the request plainly names.
    named = {
        w: it for w, it in sets.items() if not it.get("kind") and "*" in (it.get("name") or "*")
    }
    choices = {said: picker.on(only) for said, only in named.items()}
    choices |= {} if sets and picker.is_a_mere_example(sets) else {picker.as_it_stands(): call}
    choices |= {said: picker.on(only) for said, only in sets.items()}
    return dict(list(choices.items())[:MOST_CHOICES]) if sets else {}


def _key_of(call: ToolCall) -> str:
    return "source" if "source" in call.args else "path"


@dataclass(frozen=True)
class _Picker:
    call: ToolCall
    filing: Filing
    groups: Sequence[Group]
    """The first is that of all files."""

    @property
    def subject(self) -> str:
        return str(self.call.args.get(_key_of(self.call), ""))

    @property
    def is_a_folder(self) -> bool:
        return self.subject.endswith("/")

    @property
    def folder(self) -> str:
        return self.subject if self.is_a_folder else f"{PurePosixPath(self.subject).parent}/"

    def as_it_stands(self) -> str:
        if not self.is_a_folder:
            return f"only {self.subject}"
        said = [f"{n.replace('_', ' ')} {it}" for n, it in self.call.args.items() if n in FILTERS]
        if said and not _BY_NAME.isdisjoint(self.call.args):
            return f"all files in {self.folder} with {', '.join(said)}"
        return f"all {_count(self.groups[0], self.folder)} files in {self.folder}"

    def is_a_mere_example(self, sets: Mapping[str, Filters]) -> bool:
        """Whether it is one file of a set, and the request has no word that sets it apart."""
        stem = kinds.split(PurePosixPath(self.subject).name)[0].casefold()
        for only in sets.values():
            stem = stem.replace(str(only.get("name")).strip("*").casefold(), " ")
        is_typed = PurePosixPath(self.subject).name.casefold() in self.filing.spoken.casefold()
        own = [word for word in words(spaced(stem)) if not self._is_of_a_kind(word, sets)]
        return not (self.is_a_folder or is_typed or (own and self.filing.names(" ".join(own))))

    def _is_of_a_kind(self, word: str, sets: Mapping[str, Filters]) -> bool:
        return any(terms(word) == terms(only.get("kind") or "") for only in sets.values())

    def on(self, only: Filters) -> ToolCall:
        """`only` may hold another `path`, and None for a filter that is to go."""
        args = {name: it for name, it in self.call.args.items() if name != "whole"}
        args |= {name: it for name, it in only.items() if name != "path"}
        args[_key_of(self.call)] = only.get("path", self.folder)
        if not self.is_a_folder and "target" in args and self.call.name != "pack":
            target = str(args["target"]).removesuffix(PurePosixPath(self.subject).name)
            args["target"] = f"{target.rstrip('/') or '.'}/"
        return replace(self.call, args={name: it for name, it in args.items() if it is not None})

    def again(self, before: ToolCall | None) -> Iterator[tuple[str, Filters]]:
        """As in "zip the old logs, and then delete them"."""
        if (
            before
            and before.name in {"pack", "copy_file"}
            and before.args["source"] == self.subject
        ):
            only = dict.fromkeys(FILTERS) | {n: it for n, it in before.args.items() if n in FILTERS}
            if any(self.call.args.get(name) != it for name, it in only.items()):
                done = "packed" if before.name == "pack" else "copied"
                yield f"the same files that were just {done}", only

    def of_the_period(self) -> Iterator[tuple[str, Filters]]:
        period, is_timed = self.filing.period, not _BY_TIME.isdisjoint(self.call.args)
        if period and self.is_a_folder and self.call.name in _TAKING and not is_timed:
            yield f"only those in {self.folder} that are from {period}", {"during": period}

    def of_the_groups(self) -> Iterator[tuple[str, Filters]]:
        args, folder, offered = self.call.args, self.folder, set[tuple[int, str]]()
        total, target = _count(self.groups[0], folder), str(args.get("target", "\0"))
        # These take each file for what it is, so they need no telling which.
        sorts_itself = "old" in args or args.get("by") in {"kind", "extension", "name"}
        for group in self.groups[1:]:
            count, like = _count(group, folder), _example(group, folder)
            if not (count and (self.is_a_folder or self._may_mean(group))):
                continue
            outside = {f: n for f, (n, _) in group.held.items() if not _is_in(f, target)}
            others = [each for each in outside if not _is_in(each, folder)]
            is_scattered = group.is_said and others and sum(outside.values()) >= FEWEST_SCATTERED
            if is_scattered and (
                not self.filing.names(folder) or all(map(self.filing.names, others))
            ):
                every = f"the {sum(outside.values())} {group.called} in all folders, like {like}"
                yield every, {**group.filter, "path": "./", "subfolders": True}
                continue
            is_a_part = count < total and not sorts_itself
            if (is_a_part if self.is_a_folder else count >= FEWEST_ALIKE) and (
                count,
                like,
            ) not in offered:
                offered.add((count, like))
                yield f"the {count} {group.called} in {folder}, like {like}", group.filter

    def _may_mean(self, group: Group) -> bool:
        """Whether a set may be meant, where the model took a single file."""
        said = content_terms(self.filing.chore.words)
        if group.is_said:
            return not set(said).isdisjoint(content_terms(spaced(group.filter["name"])))
        is_of_it = kinds.kind_of(self.subject) == group.called
        return is_of_it and self.filing.speaks_of(group.called)


def _is_in(folder: str, top: str) -> bool:
    return top == "./" or folder.startswith(top)


def _count(group: Group, top: str) -> int:
    return sum(count for folder, (count, _) in group.held.items() if _is_in(folder, top))


def _example(group: Group, top: str) -> str:
    return next((name for folder, (_, name) in group.held.items() if _is_in(folder, top)), "")
