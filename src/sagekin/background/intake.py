"""Where every sensor's thread hands observations over, and where a flood is turned away."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from datetime import datetime

from sagekin.background.attention.allowance import Allowance
from sagekin.background.attention.observations import Observation, sensor_of

# A second, and at once. A text costs an embedding, so fewer of those are let in.
READINGS, TEXTS = (20, 200), (2, 50)
SENSOR_SHARE = 20
"""A sensor may bring this many times what one of its sources may."""
MAX_SOURCES = 1000
"""Of one sensor, among those heard in the last day."""
MAX_WAITING = 10_000
DAY = 86_400
DROP_SECONDS = 0.0002
"""A sensor sleeps this long for each drop, so that a flood cannot take a whole core."""


class Intake:
    def __init__(self, clock: Callable[[], datetime]) -> None:
        self.arrived = threading.Event()
        self._clock = clock
        self._lock = threading.Lock()
        self._waiting: deque[Observation] = deque()
        self._heard: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._allowances: dict[tuple[str, bool, int], Allowance] = {}
        self._dropped: Counter[str] = Counter()

    def offer(self, seen: Observation) -> bool:
        """False if it was dropped."""
        with self._lock:
            if self._admits(seen, self._clock().timestamp()):
                self._waiting.append(seen)
                self.arrived.set()
                return True
            self._dropped[sensor_of(seen.source)] += 1
        time.sleep(DROP_SECONDS)
        return False

    def drain(self) -> Iterator[Observation]:
        """Only those that wait now, so that the caller gets on to its other work."""
        self.arrived.clear()
        return (self._waiting.popleft() for _ in range(len(self._waiting)))

    def take_dropped(self) -> Counter[str]:
        with self._lock:
            dropped, self._dropped = self._dropped, Counter()
        return dropped

    def _admits(self, seen: Observation, now: float) -> bool:
        """A source's own limit comes first, so that its flood leaves the sensor's to the rest."""
        return (
            self._has_room_for(seen.source, now)
            and self._allowance(seen.source, seen.is_text, 1).take(now)
            and self._allowance(sensor_of(seen.source), seen.is_text, SENSOR_SHARE).take(now)
            and len(self._waiting) < MAX_WAITING
        )

    def _has_room_for(self, source: str, now: float) -> bool:
        heard = self._heard[sensor_of(source)]
        if heard.pop(source, None) is None and len(heard) >= MAX_SOURCES:
            quietest = next(iter(heard))
            if abs(now - heard[quietest]) < DAY:
                return False
            del heard[quietest]
            for is_text in (False, True):
                self._allowances.pop((quietest, is_text, 1), None)
        heard[source] = now
        return True

    def _allowance(self, name: str, is_text: bool, share: int) -> Allowance:
        rate, burst = TEXTS if is_text else READINGS
        return self._allowances.setdefault(
            (name, is_text, share), Allowance(share * rate, share * burst)
        )
