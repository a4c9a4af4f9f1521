"""The background process that embeds an import: `python -m sagekin.memory.backlog HOME`."""

import os
import sys
from contextlib import suppress

from sagekin.errors import SagekinError
from sagekin.home.memories import EMBED_LOCK, Memories
from sagekin.record.disk import locked

if __name__ == "__main__":
    os.nice(19)
    # Whatever stops it, `status` shows the backlog and the next `recall` or `ask` takes it up.
    with (
        suppress(SagekinError, OSError),
        Memories.open(sys.argv[1], create=False) as memories,
        locked(memories.home / EMBED_LOCK, wait=False),
    ):
        memories.embed()
