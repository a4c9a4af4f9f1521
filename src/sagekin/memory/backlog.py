"""Embedding a large import in a process of its own: `python -m sagekin.memory.backlog HOME`."""

import logging
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from sagekin.errors import ModelError, SagekinError
from sagekin.memory import salience
from sagekin.memory.notes import NotesView
from sagekin.memory.recall import EMBED_ON_RECALL, LOCK, Recall
from sagekin.memory.vectors import Vectors
from sagekin.models.meter import Presence, detached
from sagekin.record import disk
from sagekin.record.home import Home, located

log = logging.getLogger(__name__)


def embed_in_background(home: Path, index: Recall) -> bool:
    """Whether a process is now at work on it. A short backlog is left to the next search."""
    if index.backlog() <= EMBED_ON_RECALL:
        return False
    try:
        with disk.locked(home / LOCK, wait=False):
            index.embedder.files()  # Download here, where it is announced.
    except BlockingIOError:
        return True
    except (OSError, ModelError) as error:
        log.warning("Records are not being embedded, so only keywords find them. %s", error)
        return False
    detached(__name__, home)
    return True


def _embed(home: Path) -> None:
    def between_batches(count: int) -> None:
        Presence(home).wait_until_gone()
        (home / LOCK).stat()  # This ends it, if the home has been deleted.

    vectors = Vectors()
    with closing(Home(home, [NotesView(), vectors]).record) as record:
        Recall(record, vectors, salience.of_notes).embed_backlog(between_batches)


if __name__ == "__main__":
    os.nice(19)
    # Whatever stops it, `status` shows the backlog and the next `recall` or `ask` takes it up.
    with suppress(SagekinError, OSError):
        path = located(sys.argv[1], must_exist=True)
        with disk.locked(path / LOCK, wait=False):
            _embed(path)
