"""Reading the fixed starts of prompts before they are needed, in a process of its own.

Each takes a CPU up to a minute, once for each model. It gives way whenever the owner is there,
and to other programs: beside them it would take many times as long, and slow them down too.
"""

import os
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from sagekin.errors import SagekinError
from sagekin.language import intent
from sagekin.learning import glossary
from sagekin.learning.procedures import matching
from sagekin.models import hub
from sagekin.models.carriers import tuning
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.carriers.embedded import EmbeddedCarrier
from sagekin.models.carriers.protocol import DEFAULT_CONTEXT, Carrier, Message
from sagekin.models.meter import Presence, Yielded, detached
from sagekin.record import disk
from sagekin.record.identity.profile import Profile
from sagekin.turn.plans import answer_prompt, file_guide, selection
from sagekin.turn.plans.chores import guides as chore_guides
from sagekin.turn.plans.everyday import guides
from sagekin.turn.rewording import REWORDING

POLL_SECONDS, SAMPLE_SECONDS = 0.5, 0.1
BUSY_PERCENT = 30


def prefixes() -> list[tuple[Message, ...]]:
    """The likeliest first. None has the owner's words, so all agents share them."""
    tasks = guides.REMINDERS, guides.LISTS, file_guide.GUIDE, guides.SUMS
    asking = answer_prompt.prefix(Profile())
    filling_in = (
        chore_guides.FILING,
        chore_guides.PICKING,
        selection.QUERYING,
        chore_guides.QUERYING,
        chore_guides.SETTING,
    )
    learning = REWORDING, glossary.DEFINING, matching.JUDGING
    return [asking, *(each.prefix for each in tasks), *filling_in, *learning]


def begin(home: Path, choice: ModelChoice, carrier: Carrier) -> bool:
    """Whether a process was started. It never loads a model that is not in use."""
    if not (isinstance(carrier, EmbeddedCarrier) and carrier.is_loaded):
        return False
    if all(map(carrier.has_read, prefixes())) or not tuning.whole_number("SAGEKIN_PREPARE", 1):
        return False
    if disk.is_held(_lock()) or not os.access(hub.cache_folder(), os.W_OK):
        return False
    detached(__name__, home, choice.spec, str(choice.context or DEFAULT_CONTEXT))
    return True


def _lock() -> Path:
    return hub.cache_folder() / "prepare.lock"


def prepare(home: Path, carrier: EmbeddedCarrier) -> None:
    import psutil

    presence, left = Presence(home), prefixes()

    def pause() -> None:
        is_busy = psutil.cpu_percent(SAMPLE_SECONDS) > BUSY_PERCENT  # The engine rests meanwhile.
        if is_busy or presence.is_here() or carrier.is_wanted:
            raise Yielded

    while left and carrier.is_loaded and home.exists():
        try:
            pause()
            if not carrier.has_read(left[0]):
                carrier.prepare(left[0], pause)
            del left[0]
        except Yielded:
            time.sleep(POLL_SECONDS)
    presence.wait_until_gone()
    intent.prepare()


if __name__ == "__main__":
    os.nice(19)
    # Whatever stops it, a prefix is read when it is first needed.
    with suppress(SagekinError, OSError), disk.locked(_lock(), wait=False):
        path, spec, size = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
        with closing(EmbeddedCarrier(spec, size, path / "prefixes")) as opened:
            prepare(path, opened)
