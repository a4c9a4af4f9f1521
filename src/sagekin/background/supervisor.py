"""Running each sensor on a thread of its own, and again whenever it fails."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping

from sagekin.background.sensors.protocol import Emit, Sensor
from sagekin.background.troubles import Troubles, described

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0
HEALTHY_SECONDS = 30
"""A sensor that ran this long had recovered, so its next failure is a new outage."""
JOIN_SECONDS = 2


class Supervisor:
    def __init__(self, emit: Emit, troubles: Troubles) -> None:
        self._emit = emit
        self._troubles = troubles
        self._running: dict[Hashable, tuple[threading.Thread, threading.Event]] = {}
        self._failed_at: dict[str, float] = {}

    def keep(self, wanted: Mapping[Hashable, Callable[[], Sensor]]) -> None:
        """Start and stop sensors until these run. Each is known by the `str` of its key."""
        for key in self._running.keys() - wanted.keys():
            self._running.pop(key)[1].set()
        for key in wanted.keys() - self._running.keys():
            stop = threading.Event()
            thread = threading.Thread(
                target=self._run, args=(str(key), wanted[key], stop), daemon=True
            )
            self._running[key] = thread, stop
            thread.start()

    def close(self) -> None:
        threads, deadline = list(self._running.values()), time.monotonic() + JOIN_SECONDS
        self.keep({})
        for thread, _ in threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def down(self) -> list[str]:
        failures = list(self._failed_at.items())
        return [name for name, at in failures if time.monotonic() - at < HEALTHY_SECONDS]

    def _run(self, name: str, make: Callable[[], Sensor], stop: threading.Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            started = time.monotonic()
            try:
                make().run(self._emit, stop)
            except Exception as error:  # Whatever a sensor raises, the agent lives on.
                is_new = not pause or time.monotonic() - started > HEALTHY_SECONDS
                pause = FIRST_PAUSE if is_new else min(LONGEST_PAUSE, 2 * pause)
                self._failed_at[name] = time.monotonic()
                if is_new and not stop.is_set():
                    text = f"{described(error)}\nIt is tried again every few seconds."
                    self._troubles.tell(f"The sensor {name} is down", text)
            else:
                return
