"""The second question put to a model about a folder: which of its files?

A small model leaves out an argument that is optional, or copies one from its examples. So it takes
a whole folder for "the videos in it", or one file for "the installers". It does better when it must
choose among the sets that are really there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from sagekin.actions.tools.files import kinds
from sagekin.actions.tools.files.groups import Group, says_the_ending
from sagekin.actions.tools.files.selection import FILTERS
from sagekin.language.words import STOP_WORDS, content_terms, spaced, terms, words
from sagekin.models.carriers.protocol import ToolCall
from sagekin.turn.plans.chores.filing import Filing
from sagekin.turn.plans.chores.mending import is_grounded

MOST_CHOICES, FEWEST_ALIKE, FEWEST_SCATTERED = 7, 2, 3
_TAKING = {"move_file", "copy_file", "delete_file", "pack"}
_ON_MANY = {*_TAKING, "rename_files", "sort_files", "replace_text", "find_files"}
_BY_NAME, _BY_TIME = ("name", "kind", "except"), {"during", "older_than", "newer_than"}
Filters = Mapping[str, Any]
"""They may hold another `path`, and None for a filter that is to go."""
Sets = Iterator[tuple[str, Filters]]


def choices_for(
    call: ToolCall, filing: Filing, groups: Sequence[Group], before: ToolCall | None
) -> dict[str, ToolCall]:
    """Each is in words. `before` is the last change that the same request has made."""
    if call.name not in _ON_MANY or not groups:
        return {}
    picker = _Picker(call, filing, groups)
    again = dict(picker.again(before))
    if again and call.name == "delete_file" and not picker.names_some():
        return {said: picker.on(only) for said, only in again.items()}
    if not (sets := again | dict(picker.sets())):
        return {}
    # The model leans to the first, so that is any set that the request plainly names.
    plain = (said for said, only in sets.items() if _is_plainly_named(only))
    choices = {said: picker.on(sets[said]) for said in plain}
    choices |= {} if picker.is_a_slip(sets) else {picker.as_it_stands(): call}
    choices |= {said: picker.on(only) for said, only in sets.items()}
    return dict(list(choices.items())[:MOST_CHOICES])


def _is_plainly_named(only: Filters) -> bool:
    if only.keys() == set(_BY_NAME) and not any(only.values()):
        return False
    return not (only.get("kind") or only.get("except")) and "*" in (only.get("name") or "*")


@dataclass(frozen=True)
class _Picker:
    call: ToolCall
    filing: Filing
    groups: Sequence[Group]
    """The first is that of all files."""

    @property
    def key(self) -> str:
        return "source" if "source" in self.call.args else "path"

    @property
    def subject(self) -> str:
        return str(self.call.args.get(self.key, "./"))

    @property
    def is_a_folder(self) -> bool:
        return self.subject.endswith("/")

    @property
    def folder(self) -> str:
        return self.subject if self.is_a_folder else f"{PurePosixPath(self.subject).parent}/"

    @property
    def given(self) -> dict[str, Any]:
        """The model's own filters by name."""
        return {name: self.call.args[name] for name in _BY_NAME if name in self.call.args}

    def as_it_stands(self) -> str:
        if not self.is_a_folder:
            return f"only {self.subject}"
        if said := [f"{name} {it}" for name, it in self.given.items()]:
            return f"the files in {self.folder} with {', '.join(said)}"
        return f"all {_count(self.groups[0], self.folder)} files in {self.folder}"

    def on(self, only: Filters) -> ToolCall:
        args = {name: it for name, it in self.call.args.items() if name != "whole"}
        args |= {name: it for name, it in only.items() if name != "path"}
        args[self.key] = only.get("path", self.folder)
        if not self.is_a_folder and "target" in args and self.call.name != "pack":
            target = str(args["target"]).removesuffix(PurePosixPath(self.subject).name)
            args["target"] = f"{target.rstrip('/') or '.'}/"
        return replace(self.call, args={name: it for name, it in args.items() if it is not None})

    def is_a_slip(self, sets: Mapping[str, Filters]) -> bool:
        """Whether the request has no word for the model's filter, or for the one file it took."""
        if self.is_a_folder or self.call.name == "replace_text":
            return not self._is_sound()
        name = PurePosixPath(self.subject).name.casefold()
        stem, of_kinds = kinds.split(name)[0], [terms(e.get("kind") or "") for e in sets.values()]
        for only in sets.values():
            stem = stem.replace(str(only.get("name")).strip("*").casefold(), " ")
        said = words(self.filing.spoken)
        own = " ".join(
            word
            for word in words(spaced(stem))
            if terms(word) not in of_kinds and word not in STOP_WORDS
            if word in said or (word.isalpha() and len(word) > 2)  # Not a mere numbering.
        )
        return not (self._is_typed() or (own and self.filing.names(own)))

    def sets(self) -> Sets:
        if self.call.name == "replace_text":
            yield from self._wider()
            return
        period, is_timed = self.filing.period, not _BY_TIME.isdisjoint(self.call.args)
        is_in_the_name = str(self.filing.today) in str(self.call.args.get("target"))
        if (
            period
            and self.is_a_folder
            and self.call.name in _TAKING
            and not (is_timed or is_in_the_name)
        ):
            yield f"only those in {self.folder} that are from {period}", {"during": period}
        if self.given and self.is_a_folder and not self._is_sound():
            yield (
                f"all {_count(self.groups[0], self.folder)} files in {self.folder}",
                dict.fromkeys(_BY_NAME),
            )
        if not ({"containing", "only"} & self.call.args.keys()):
            yield from ((said, dict.fromkeys(_BY_NAME) | {**only}) for said, only in self._groups())

    def _wider(self) -> Sets:
        """A text that is in one file may be in its neighbours too."""
        if not self.is_a_folder and "/" in self.subject and not self._is_typed():
            top = f"{self.subject.partition('/')[0]}/"
            yield f"every file in {top} that holds it", {"path": top}

    def _is_sound(self) -> bool:
        return all(is_grounded(name, it, self.filing) for name, it in self.given.items())

    def _is_typed(self) -> bool:
        return PurePosixPath(self.subject).name.casefold() in self.filing.spoken.casefold()

    def names_some(self) -> bool:
        """Whether this part of the request has words of its own for any files."""
        return any(
            self._is_in_words(each, self.filing.chore.words) for each in self.groups if each.is_said
        )

    def again(self, before: ToolCall | None) -> Sets:
        """As in "zip the old logs, and then delete them"."""
        done = {"pack": "packed", "copy_file": "copied"}.get(before.name) if before else None
        source = str(before.args.get("source")) if before else ""
        is_near = source == self.folder or (
            self.call.name == "delete_file" and source.endswith("/")
        )
        if before and done and is_near:
            only = dict.fromkeys(FILTERS) | {n: it for n, it in before.args.items() if n in FILTERS}
            only |= {"path": source} if source != self.folder else {}
            if not self.is_a_folder or any(self.call.args.get(n) != it for n, it in only.items()):
                yield f"the same files that were just {done}", only

    def _groups(self) -> Sets:
        args, folder, offered = self.call.args, self.folder, set[tuple[int, str]]()
        total = _count(self.groups[0], folder)
        # These take each file for what it is, so they need no telling which.
        sorts_itself = "old" in args or args.get("by") in {"kind", "extension", "name"}
        for group in self.groups[1:]:
            count, like = _count(group, folder), _example(group, folder)
            if not (count and self._may_mean(group)):
                continue
            if scattered := self._scattered(group):
                every = f"the {scattered} {group.called} in all folders, like {like}"
                yield every, {**group.filter, "path": "./", "subfolders": True}
                continue
            fewest = 1 if self._has_another_ending(group) else FEWEST_ALIKE
            is_a_part = count < total and not sorts_itself if self.is_a_folder else count >= fewest
            if is_a_part and (count, like) not in offered and group.filter != self.given:
                offered.add((count, like))
                yield f"the {count} {group.called} in {folder}, like {like}", group.filter
                if (
                    group.is_said
                    and self.is_a_folder
                    and 2 * count < total
                    and self.call.name != "find_files"
                ):
                    yield (
                        f"all but the {count} {group.called} in {folder}",
                        {"except": group.filter["name"]},
                    )

    def _has_another_ending(self, group: Group) -> bool:
        """Whether the one file that the model took lacks the ending that the request names."""
        pattern, ending = group.filter.get("name", ""), PurePosixPath(self.subject).suffix.lower()
        return group.is_said and pattern.startswith("*.") and f"*{ending}" not in pattern.split(",")

    def _scattered(self, group: Group) -> int:
        """How many there are in all, if the request is not for just those of one folder."""
        target, names = str(self.call.args.get("target", "\0")), self.filing.names
        outside = {folder: n for folder, (n, _) in group.held.items() if not _is_in(folder, target)}
        others = [each for each in outside if not _is_in(each, self.folder)]
        is_meant = group.is_said and others and (not names(self.folder) or all(map(names, others)))
        return total if is_meant and (total := sum(outside.values())) >= FEWEST_SCATTERED else 0

    def _may_mean(self, group: Group) -> bool:
        """Where the model has chosen already, it takes the request's own word to offer another."""
        is_finding = self.call.name == "find_files"
        if self.is_a_folder and not is_finding and not (self.given and self._is_sound()):
            return True
        if not group.is_said:
            is_of_it = not self.is_a_folder and kinds.kind_of(self.subject) == group.called
            return is_of_it and self.filing.speaks_of(group.called)
        pattern = group.filter["name"]
        if "except" in self.given or (self.is_a_folder and (is_finding or "name" in self.given)):
            return "except" not in self.given and pattern.startswith("*.")
        # In "move them over", it is an earlier part that says which.
        is_of_it = not self.is_a_folder and pattern in PurePosixPath(self.subject).name.casefold()
        return self._is_in_words(group, self.filing.spoken if is_of_it else self.filing.chore.words)

    @staticmethod
    def _is_in_words(group: Group, said: str) -> bool:
        if (pattern := group.filter["name"]).startswith("*."):
            return all(says_the_ending(said, each[1:]) for each in pattern.split(","))
        return not set(content_terms(said)).isdisjoint(content_terms(spaced(pattern)))


def _is_in(folder: str, top: str) -> bool:
    return top == "./" or folder.startswith(top)


def _count(group: Group, top: str) -> int:
    return sum(count for folder, (count, _) in group.held.items() if _is_in(folder, top))


def _example(group: Group, top: str) -> str:
    return next((name for folder, (_, name) in group.held.items() if _is_in(folder, top)), "")
