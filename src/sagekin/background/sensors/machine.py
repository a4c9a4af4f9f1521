"""The machine's health, with the agent's own share of the load and the memory left out."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from sagekin.background.attention.observations import Observation
from sagekin.background.modes import LOW_BATTERY, Vitals
from sagekin.background.sensors.protocol import Emit

SAMPLE_SECONDS, SAMPLES_A_REPORT = 10, 6
SMOOTHING = 0.3
WORRYING = 90
"""Percent, or degrees Celsius. A compile on a laptop is unusual, but is no news to its owner."""


class MachineSensor:
    def __init__(self, home: Path, engines: Callable[[], Iterable[int]]) -> None:
        """`engines` gives the process ids of the model's engines."""
        self.vitals = Vitals()
        self._home = home
        self._engines = engines
        self._clocks: tuple[float, float, dict[int, float]] | None = None

    def run(self, emit: Emit, stop: threading.Event) -> None:
        samples = 0
        while not stop.is_set():
            readings = self.sample()
            for name, value in readings.items() if samples % SAMPLES_A_REPORT == 0 else ():
                harmless = value > LOW_BATTERY if name == "battery" else value < WORRYING
                emit(Observation(f"machine:{name}", round(value, 1), harmless or name == "load"))
            samples += 1
            stop.wait(SAMPLE_SECONDS)

    def sample(self) -> dict[str, float]:
        own_seconds, own_bytes = {}, 0
        for pid in (os.getpid(), *self._engines()):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                own_seconds[pid] = sum(process.cpu_times()[:2])
                own_bytes += process.memory_info().rss
        memory, disk = psutil.virtual_memory(), psutil.disk_usage(str(self._home))
        load = self.vitals.load + SMOOTHING * (self._load(own_seconds) - self.vitals.load)
        battery = psutil.sensors_battery()
        charge = battery.percent if battery and battery.power_plugged is False else None
        self.vitals = Vitals(load, charge, disk.free)
        readings = {"load": 100 * load, "disk": disk.percent}
        readings["memory"] = memory.percent - 100 * own_bytes / memory.total
        readings |= {"battery": battery.percent} if battery else {}
        chips = psutil.sensors_temperatures() if hasattr(psutil, "sensors_temperatures") else {}
        if heat := [each.current for chip in chips.values() for each in chip]:
            readings["temperature"] = max(heat)
        return readings

    def _load(self, own: dict[int, float]) -> float:
        """Work of a low priority gives way to ours, so it is not counted."""
        times = psutil.cpu_times()
        before, self._clocks = self._clocks, (times.user + times.system, sum(times), own)
        if not before or (elapsed := sum(times) - before[1]) <= 0:
            return 0.0
        ours = sum(seconds - before[2].get(pid, 0.0) for pid, seconds in own.items())
        return float(min(1.0, max(0.0, times.user + times.system - before[0] - ours) / elapsed))
