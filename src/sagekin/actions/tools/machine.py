"""The `machine` tool: how this computer is doing, in words for the owner."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sagekin.actions.tools.protocol import Args, Effect, Place, Result, Target, takes
from sagekin.language.plurals import counted
from sagekin.language.sizes import in_units

SAMPLE_SECONDS, NAMED = 0.5, 5


def _disk() -> Iterator[str]:
    import psutil

    mounts = {
        part.device: part.mountpoint
        for part in reversed(psutil.disk_partitions())
        if part.fstype != "squashfs"
    }
    for mount in sorted({"/", *(each for each in mounts.values() if Path(each).is_dir())}):
        with suppress(OSError):
            use = psutil.disk_usage(mount)
            yield f"Disk {mount}: {_room(use.free, use.total, use.percent)}"


def _room(free: int, total: int, used: float) -> str:
    return f"{in_units(free)} free of {in_units(total)} ({used:.0f}% used)."


def _memory() -> Iterator[str]:
    import psutil

    use, swap = psutil.virtual_memory(), psutil.swap_memory()
    yield f"Memory: {_room(use.available, use.total, use.percent)}"
    if swap.total:
        yield f"Swap: {in_units(swap.used)} used of {in_units(swap.total)}."


def _load() -> Iterator[str]:
    import psutil

    loads = ", ".join(f"{each:.2f}" for each in psutil.getloadavg())
    yield f"Load over 1, 5 and 15 minutes: {loads}, on {counted(os.cpu_count() or 1, 'core')}."


def _uptime() -> Iterator[str]:
    import psutil

    hours, minutes = divmod(int(time.time() - psutil.boot_time()) // 60, 60)
    days = counted(hours // 24, "day")
    yield f"Up for {days}, {counted(hours % 24, 'hour')} and {counted(minutes, 'minute')}."


def _processes() -> Iterator[str]:
    """By name alone, since a command line may hold a password."""
    import psutil

    fields = ["name", "pid", "cpu_percent", "memory_info"]
    list(psutil.process_iter(fields))  # The first reading only starts the count.
    time.sleep(SAMPLE_SECONDS)
    found = [each.info for each in psutil.process_iter(fields) if each.info["memory_info"]]
    busy = sorted(found, key=lambda each: -(each["cpu_percent"] or 0))[:NAMED]
    said = [
        f"{e['name']} (pid {e['pid']}, {e['cpu_percent']:.0f}%)" for e in busy if e["cpu_percent"]
    ]
    yield f"Most CPU: {', '.join(said) or 'nothing is busy'}."
    large = sorted(found, key=lambda each: -each["memory_info"].rss)[:NAMED]
    said = [f"{e['name']} (pid {e['pid']}, {in_units(e['memory_info'].rss)})" for e in large]
    yield f"Most memory: {', '.join(said)}."


_ASPECTS: dict[str, Callable[[], Iterator[str]]] = {
    "disk": _disk,
    "memory": _memory,
    "load": _load,
    "uptime": _uptime,
    "processes": _processes,
}


class Machine:
    name = "machine"
    description = "Report this computer's disks, memory, load, uptime or busiest processes."
    parameters = takes(about={"type": "array", "items": {"enum": list(_ASPECTS)}, "maxItems": 5})
    effect: Effect = "compute"

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        return [Target("compute")]

    def run(self, args: Args, place: Place) -> Result:
        asked = dict.fromkeys(args.get("about") or _ASPECTS)
        return Result("\n".join(line for aspect in asked for line in _ASPECTS[aspect]()))
