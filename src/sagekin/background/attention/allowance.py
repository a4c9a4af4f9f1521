"""A rate with a burst."""

from dataclasses import dataclass


@dataclass
class Allowance:
    per_second: float
    burst: float
    _used: float = 0.0
    _at: float = 0.0

    def used(self, now: float) -> float:
        """The share of the burst that is spent. A clock that goes back refunds nothing."""
        self._used = max(0.0, self._used - self.per_second * max(0.0, now - self._at))
        self._at = now
        return self._used / self.burst

    def take(self, now: float) -> bool:
        granted = self.used(now) * self.burst + 1 <= self.burst
        if granted:
            self._used += 1
        return granted
