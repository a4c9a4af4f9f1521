"""What is wrong at this moment, each with its remedy. It is quick, and loads no model."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sagekin.background.sources import SourceState
from sagekin.language.plurals import counted
from sagekin.reports.status import Status

if TYPE_CHECKING:
    from sagekin.learning.skills.progress import Progress

LOW_DISK_BYTES = 500_000_000


@dataclass(frozen=True)
class Fault:
    """`part` is model, disk, source, skill, act, warden or mode."""

    part: str
    problem: str
    remedy: str


def faults(
    status: Status, model: str, sources: Sequence[SourceState], skills: Sequence["Progress"]
) -> Iterator[Fault]:
    """`model` is why that cannot answer, if it cannot."""
    if model:
        yield Fault("model", model, "Try the model again, or choose another.")
    if (free := shutil.disk_usage(status.home).free) < LOW_DISK_BYTES:
        problem = f"Only {free / 1e6:,.0f} MB of the disk is free."
        yield Fault("disk", problem, "Free some space, or it will soon be unable to remember.")
    if status.mode == "crisis":
        problem = f"It does no work of its own for now, because {status.reason}."
        yield Fault("mode", problem, "It still answers you, and recovers when that has passed.")
    if status.assurance == "none":
        problem = f"The warden is at {status.warden}."
        yield Fault("warden", problem, "Start the warden again.")
    if status.unknown:
        problem = f"{counted(status.unknown, 'action')} began and never finished."
        yield Fault("act", problem, "See in the timeline what each was, since none is repeated.")
    for source in (each for each in sources if each.fault and each.is_live):
        problem = f"{source.name} could not all be read: {source.fault.rstrip('.')}."
        yield Fault("source", problem, "Put that right and read it again, or remove the source.")
    for skill in (each for each in skills if each.fault):
        problem = f"The skill {skill.name} is broken. {skill.fault}"
        yield Fault("skill", problem, "Mend its file. It is taken up again at once.")
