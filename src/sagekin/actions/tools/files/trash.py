"""Where a deleted file waits for `undo`, if it is too large for the record, or is a folder."""

import hashlib
import os
import shutil
from pathlib import Path

from sagekin.actions.tools.files import paths
from sagekin.record.layout import TRASH

MOST_BYTES, DAYS = 20 * 10**9, 30


def spot(home: Path, act: int, path: Path) -> Path:
    return home / TRASH / str(act) / hashlib.sha256(os.fsencode(path)).hexdigest()


def has_room(home: Path, path: Path, size: int) -> bool:
    """From another disk the files must be copied, and must not fill the one that the home is on."""
    is_beside = home.stat().st_dev == path.lstat().st_dev
    return size <= MOST_BYTES and (is_beside or 2 * size < shutil.disk_usage(home).free)


def acts(home: Path) -> list[int]:
    """Those whose files it holds, oldest first."""
    return sorted(int(folder.name) for folder in (home / TRASH).glob("[0-9]*"))


def size(home: Path, act: int) -> int:
    return paths.size_of(home / TRASH / str(act))


def drop(home: Path, act: int) -> None:
    shutil.rmtree(home / TRASH / str(act), ignore_errors=True)
