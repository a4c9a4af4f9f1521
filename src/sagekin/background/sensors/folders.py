"""Watching a folder for files that are new or have changed."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from sagekin.background.sensors.protocol import Emit
from sagekin.errors import SagekinError

SETTLE_SECONDS = 1.0
"""A file is left alone until it has not been written to for this long."""
_UNFINISHED = (".part", ".crdownload", ".download", ".tmp", ".swp", "~")


class FolderSensor:
    def __init__(self, folder: Path, on_files: Callable[[list[Path]], object]) -> None:
        """`on_files` gets the folder itself at the start, for what came while none was looking."""
        self._folder = folder
        self._on_files = on_files

    def run(self, emit: Emit, stop: threading.Event) -> None:
        from watchfiles import watch

        inode, unsettled = self._inode(), {self._folder: 0.0}
        for changes in watch(
            self._folder,
            watch_filter=lambda _, path: is_wanted(Path(path), self._folder),
            step=250,
            stop_event=stop,
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            # A watch on a folder that was deleted or swapped fails in silence.
            if self._inode() != inode:
                raise SagekinError(f"{self._folder} was replaced.")
            now = time.monotonic()
            unsettled |= {Path(path): now for _, path in changes}
            if settled := sorted(
                path for path, at in unsettled.items() if now - at > SETTLE_SECONDS
            ):
                self._on_files(settled)
                unsettled = {path: unsettled[path] for path in unsettled.keys() - set(settled)}

    def _inode(self) -> int:
        if not self._folder.is_dir():
            raise SagekinError(f"{self._folder} is gone. It is watched again if it comes back.")
        return self._folder.stat().st_ino


def is_wanted(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not (hidden or path.name.endswith(_UNFINISHED))
