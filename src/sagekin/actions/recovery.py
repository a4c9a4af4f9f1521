"""Settling a change to files once the record says how it ended, and keeping the trash in bounds."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sagekin.actions.acts import Acts, Outcome
from sagekin.errors import SagekinError
from sagekin.record import Record, disk
from sagekin.record.layout import JOURNALS, TRASH

log = logging.getLogger(__name__)

UNDO = ".undo"
"""The suffix of an undo's journal."""
CUT_OFF = "It was cut off, and all that it had changed was put back."


@dataclass(frozen=True)
class Trash:
    """What deletions keep for `undo` outside the record."""

    acts: tuple[int, ...]
    size: int


@contextmanager
def changing_files(record: Record) -> Iterator[None]:
    """One change at a time. It stands if its end is in the record when the block is left."""
    with disk.locked(_lock(record)):
        _settle(record)
        try:
            yield
        finally:
            _settle(record)


def recover(record: Record) -> None:
    """After a crash. If that cannot be done now, as when a disk is away, the home still opens."""
    if not any((_home(record) / name).is_dir() for name in (JOURNALS, TRASH)):
        return
    try:
        # Whoever holds the lock is alive, and is about to settle.
        with suppress(BlockingIOError), disk.locked(_lock(record), wait=False):
            _settle(record)
    except (OSError, SagekinError) as error:
        log.warning("A change to files that was cut off could not be put back yet. %s", error)


def in_the_trash(record: Record, *, empty: bool = False) -> Trash:
    """With `empty`, what it held."""
    from sagekin.actions.tools.files import trash

    home = _home(record)
    with disk.explained(), changing_files(record):
        acts = tuple(trash.acts(home))
        held = Trash(acts, sum(trash.size(home, act) for act in acts))
        for act in acts if empty else ():
            trash.drop(home, act)
    return held


def _settle(record: Record) -> None:
    acts, home = Acts(record), _home(record)
    for journal in (home / JOURNALS).glob("[0-9]*"):
        from sagekin.actions.tools.files import transaction

        state = acts.state_of(number := int(journal.stem))
        if state == ("undone" if journal.suffix == UNDO else "done"):
            transaction.finish(journal)
            continue
        transaction.roll_back(journal)
        if state == "unknown":
            acts.add(number, Outcome(CUT_OFF, "agent", failed=True, seconds=0))
    if any((home / TRASH).glob("*")):
        _trim_trash(record)


def _trim_trash(record: Record) -> None:
    """What is old goes, as does what was forgotten. Then the oldest go, until the rest fit."""
    from sagekin.actions.tools.files import trash

    home, room = _home(record), trash.MOST_BYTES
    recent = Acts(record).done_since(record.clock() - timedelta(trash.DAYS), trash.acts(home))
    for act in reversed(trash.acts(home)):
        if act not in recent or (room := room - trash.size(home, act)) < 0:
            trash.drop(home, act)


def _home(record: Record) -> Path:
    return record.path.parent.resolve()


def _lock(record: Record) -> Path:
    return record.path.with_name("undo.lock")
