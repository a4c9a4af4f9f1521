"""A tool that changes files works out its whole plan first. The law and the owner see that plan."""

import difflib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sagekin.actions.tools.files import paths, steps, transaction, trash, undoing
from sagekin.actions.tools.files.steps import Create, Delete, FileStep, Move, Rewrite
from sagekin.actions.tools.protocol import (
    CHANGED_SINCE,
    Args,
    Change,
    Effect,
    Place,
    Result,
    Target,
    ToolError,
)
from sagekin.errors import InputError
from sagekin.language.plurals import counted
from sagekin.language.sizes import in_units
from sagekin.record import Origin

KEPT_BYTES = 32_000_000
"""The most that one act copies into the record. Deleted files beyond it go to the trash."""
HASHED_MOVES = 100
"""With more changes than this, a moved or new file is known by its size and time alone."""
NAMED, PREVIEWED = 8, 200
DIFF_LINES = 5000
"""Beyond this, finding the smallest diff can take minutes, so a preview gives both texts."""


@dataclass(frozen=True)
class FilePlan:
    report: str
    """What to say once it is done."""
    steps: Sequence[FileStep] = ()
    reads: Sequence[Path] = ()
    """What it was worked out from, beside the paths in its steps."""
    origin: Origin = "agent"
    """Whose words the report holds."""
    needs: AbstractContextManager[object] = field(default_factory=nullcontext)
    """What must be open while the steps run."""


class Planned(ABC):
    effect: Effect = "write"
    parameters: Mapping[str, Any]

    @abstractmethod
    def plan(self, args: Args, place: Place) -> FilePlan:
        """Raises ToolError, with what would work, if it cannot be done."""

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        """A plan that must fail touches nothing, so the owner is not asked about it."""
        try:
            return _targets(self._checked(args, place), place) or self._named(args, place, "read")
        except (ToolError, OSError):
            return self._named(args, place, self.effect if place.is_trial else "read")

    def run(self, args: Args, place: Place) -> Result:
        plan = self._checked(args, place)
        targets = _targets(plan, place) or self._named(args, place, "read")
        if tuple(targets) != place.allowed:
            raise ToolError(CHANGED_SINCE)
        return carried_out(plan, place)

    def preview(self, args: Args, place: Place) -> str:
        plan = self._checked(args, place)
        lines = [line for step in plan.steps[:PREVIEWED] for line in _previewed(step, place)]
        if len(plan.steps) > PREVIEWED:
            lines.append(f"And {len(plan.steps) - PREVIEWED:,} more: {len(plan.steps):,} in all.")
        return "\n".join(lines)

    def _checked(self, args: Args, place: Place) -> FilePlan:
        plan = self.plan(args, place)
        limited(iter(plan.steps))
        for path in (p for step in plan.steps for p in vars(step).values() if isinstance(p, Path)):
            if re.search("[\udc80-\udcff]", str(path)):
                raise ToolError(
                    f"The name {paths.shown(path, place)} is not UTF-8. Rename it first."
                )
        steps.check(plan.steps, partial(paths.shown, place=place))
        return plan

    def _named(self, args: Args, place: Place, effect: Effect) -> list[Target]:
        """By its arguments alone."""
        named = [args[name] for name in ("path", "source", "target") if name in args] or ["."]
        spelled = [paths.spelled(each, place) for each in named]
        return [
            paths.aim(each, path, place, undoable=each != "read")
            for each in dict.fromkeys([effect, "read"])
            for path in spelled
        ]


def some(names: Sequence[str], noun: str = "other") -> str:
    more = f" and {counted(len(names) - NAMED, noun)}" if len(names) > NAMED else ""
    return f"{', '.join(names[:NAMED])}{more}"


def limited(items: Iterator[Any]) -> list[Any]:
    if len(listed := list(islice(items, paths.MAX_FILES + 1))) > paths.MAX_FILES:
        raise InputError(f"That is more than {paths.MAX_FILES:,} files. Do it in parts.")
    return listed


def writing(path: Path, data: bytes) -> FileStep:
    """`path` has had its links followed."""
    if path.exists():
        return Rewrite(path, data)
    return Create(path, lambda scratch: scratch.write_bytes(data), shows=data)


def _targets(plan: FilePlan, place: Place) -> list[Target]:
    aim = paths.Aimer(place)
    found = [target for step in plan.steps for target in _arriving(step, aim)]
    rewritten = [step.path for step in plan.steps if isinstance(step, Rewrite)]
    can_keep = sum(min(path.stat().st_size, paths.MAX_FILE) for path in rewritten) <= KEPT_BYTES
    for path in rewritten:
        found += [
            replace(t, undoable=t.undoable and can_keep)
            for t in undoing.losing("write", path, place)
        ]
    found += _deleting([step.path for step in plan.steps if isinstance(step, Delete)], aim, place)
    return list(dict.fromkeys([*found, *(aim("read", path) for path in plan.reads)]))


def _arriving(step: FileStep, aim: paths.Aimer) -> Iterator[Target]:
    """Every file counts as read, or one that is forbidden could be read under a new name."""
    if not isinstance(step, Move | Create):
        return
    source = step.source if isinstance(step, Move) else step.copy_of
    if not source:
        yield aim("write", step.path, undoable=True)
        return
    inside = [(file, step.path / file.relative_to(source)) for file in _inside(source, aim)]
    for file, target in [(source, step.path), *inside]:
        yield aim("write", target, undoable=True)
        yield aim("read", file)
        if isinstance(step, Move):
            yield aim("write", file, undoable=True, removed=True)


def _inside(path: Path, aim: paths.Aimer) -> list[Path]:
    is_open = path.is_dir() and aim("read", path).place != "own"
    return limited(paths.files_under(path)) if is_open else []


def _deleting(deleted: Sequence[Path], aim: paths.Aimer, place: Place) -> Iterator[Target]:
    """Small files are kept in the record, where `forget` can match them. Others are trashed."""
    sizes = {path: paths.size_of(path) for path in deleted}
    small = {path for path, size in sizes.items() if size <= paths.MAX_FILE}
    small -= {path for path in small if path.is_dir() and any(path.iterdir())}
    if sum(sizes[path] for path in small) > KEPT_BYTES:
        small = set()
    size = sum(size for path, size in sizes.items() if path not in small)
    for path in deleted:
        if path in small:
            yield from undoing.losing("delete", path, place)
            continue
        fits = bool(place.home and trash.has_room(place.home, path, size))
        yield replace(aim("delete", path, undoable=fits), state=paths.stamp_of(path))
        for file in _inside(path, aim) or [path]:
            yield from [aim("read", file), *[aim("delete", file, undoable=fits)] * (file != path)]


def carried_out(plan: FilePlan, place: Place) -> Result:
    """It stands only once the effector has recorded the result."""
    if not plan.steps:
        return Result(plan.report, plan.origin)
    assert place.home
    trashed = {Path(each.path) for each in place.allowed if undoing.goes_to_the_trash(each)}
    size = sum(map(paths.size_of, trashed))
    to_do = [
        Move(step.path, trash.spot(place.home, place.act, step.path))
        if step.path in trashed
        else step
        for step in plan.steps
    ]
    with plan.needs:
        made = transaction.apply(to_do, paths.journal_of(place.home, place.act))
    state = paths.state_of if len(plan.steps) <= HASHED_MOVES else paths.stamp_of
    done = [
        Change(
            str(step.path),
            paths.state_of(step.path) if isinstance(step, Rewrite) else state(step.path),
            str(step.source) if isinstance(step, Move) else None,
        )
        for step in plan.steps
    ]
    folders = tuple(str(each) for each in reversed(made) if not each.is_relative_to(place.home))
    done[0] = replace(done[0], folders=folders)
    note = f" {in_units(size)} stays in the trash for {trash.DAYS} days, or until you empty it."
    return Result(plan.report + note * bool(size), plan.origin, changes=tuple(done))


def _previewed(step: FileStep, place: Place) -> list[str]:
    name = paths.shown(step.path, place)
    if isinstance(step, Delete):
        size = paths.size_of(step.path)
        return [f"- {name}{f' ({in_units(size)})' * (size > paths.MAX_FILE)}"]
    if isinstance(step, Move):
        return [f"{paths.shown(step.source, place)} -> {name}"]
    if isinstance(step, Create) and step.shows is not None:
        new = step.shows.decode(errors="replace").splitlines()
        return list(difflib.unified_diff([], new, "(new file)", name, lineterm="")) or [f"+ {name}"]
    if isinstance(step, Create):
        return [f"{paths.shown(step.copy_of, place)} -> {name}" if step.copy_of else f"+ {name}"]
    new = step.data.decode(errors="replace").splitlines()
    try:
        old = paths.read_text(step.path, place).splitlines()
    except ToolError as error:
        old = [f"({error})"]
    if min(len(old), len(new)) > DIFF_LINES:
        return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    return list(difflib.unified_diff(old, new, name, name, lineterm=""))
