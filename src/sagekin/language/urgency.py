"""How alarming a text is, by its nearness in meaning to alarming and to routine sentences."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vector]

CALM, URGENT = 0.02, 0.15
"""Leads in cosine, set on seeds 0 to 4 of benchmarks/week.py."""

_URGENT = (
    "Critical failure: the system is down and not responding.",
    "Error: it failed, crashed and data may be lost or corrupted.",
    "Emergency alarm! Fire, smoke, gas or a water leak was detected.",
    "Security alert: an intruder, unauthorised access or fraud.",
    "Urgent: act immediately, the deadline has passed and it is overdue.",
    "Help, someone is hurt and has been taken to hospital.",
    "Final warning: it has been cancelled, or will be cut off.",
    "Warning: almost out of space, power or money.",
)
_CALM = (
    "Completed successfully. The system is up and running normally.",
    "Routine status report: all checks passed and the data is saved.",
    "The lights, heating and door are as usual at home.",
    "A user signed in. Settings were updated.",
    "Here is this week's newsletter, with an offer and a receipt.",
    "Hello, thanks, see you at lunch.",
    "The scheduled job has started.",
)


def urgency(vector: Vector, embed: Embed) -> float:
    """From 0 to 1: how much nearer it is to an alarming sentence than to any routine one."""
    nearness = _anchors(embed) @ vector
    lead = float(nearness[: len(_URGENT)].max() - nearness[len(_URGENT) :].max())
    return min(1.0, max(0.0, (lead - CALM) / (URGENT - CALM)))


@lru_cache(2)
def _anchors(embed: Embed) -> Vector:
    return embed(_URGENT + _CALM)
