"""Scoring a number against its source's past, of which only hourly summaries are kept.

Each dimension is a distance divided by the largest distance that is usual for this source. No
distribution is assumed, so a bursty load and a steady thermometer need no separate settings.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sagekin.memory.salience import Scores

HOURS_KEPT = 168
FEWEST_READINGS = 8
YOUNG_HOURS = 4
"""Until it has this many hours, a source is also compared with the hour under way."""
# Tuned on seeds 0 to 4 of benchmarks/week.py. A distance of HALF times the usual one scores 0.5.
HALF = Scores(surprise=2.2, novelty=1.2, arousal=0.7, conflict=2.0)
USUAL_SHARE = 0.05
"""What happens in this share of hours is usual."""
STILL_SHARE = 0.1
SMOOTHING = 0.5
STEADY_SHARE = 0.02
"""For a source that has never moved, this share of its level counts as a usual step."""

_HOUR, _DAY, _COUNT, _MEAN, _LOW, _HIGH, _JUMP, _GAP, _MISS = range(9)


@dataclass
class Span:
    """The readings of up to an hour. `jump` is the worst prediction, `gap` the worst dissent."""

    count: int = 0
    mean: float = 0.0
    low: float = math.inf
    high: float = -math.inf
    jump: float = 0.0
    gap: float = 0.0


class Readings:
    def __init__(self) -> None:
        self.open = Span()
        self.centre: float | None = None
        """Its usual level, so that sources with an offset between them can be compared."""
        self.ratio = 0.0
        """How far out the last reading was, with no ceiling."""
        self.usual: tuple[float, float] | None = None
        """The range that it kept to at this hour, before the last reading."""
        self._past = np.empty((0, _MISS + 1))
        self._seen = 0
        self._level: float | None = None
        self._hour = -1
        self._low = self._high = self._jump = self._gap = self._miss = 0.0
        self._band: tuple[float, float] | None = None

    def score(self, value: float, hour: int, gap: float) -> Scores:
        """`gap` is its distance from the sources that measure the same thing. It learns too."""
        if hour != self._hour:
            self._expect(hour)
        span, level = self.open, value if self._level is None else self._level
        error, scores = abs(value - level), Scores()
        if self._seen >= FEWEST_READINGS:
            low, high, jump, usual_gap = self._low, self._high, self._jump, self._gap
            if len(self._past) < YOUNG_HOURS:
                low, high = min(low, span.low), max(high, span.high)
                jump, usual_gap = max(jump, span.jump), max(usual_gap, span.gap)
            self.usual = self._band or (low, high)
            jump = jump or STEADY_SHARE * abs(level) or 1e-9
            ratios = (
                error / jump / HALF.surprise,
                _outside(value, self._band) / self._leeway(jump) / HALF.novelty,
                _outside(value, (low, high)) / (high - low + 2 * jump) / HALF.arousal,
                0.0,
                gap / max(usual_gap, jump / 2) / HALF.conflict,
            )
            self.ratio = max(ratios)
            scores = Scores._make(1 - 1 / (1 + min(ratio, 100) ** 4) for ratio in ratios)
        self._level = level + SMOOTHING * (value - level)
        self._seen += 1
        span.count += 1
        span.mean += (value - span.mean) / span.count
        span.low, span.high = min(span.low, value), max(span.high, value)
        span.jump, span.gap = max(span.jump, error), max(span.gap, gap)
        return scores

    def _leeway(self, jump: float) -> float:
        """How far it strays from its band, which is far less in hours when it is always still."""
        low, high = self._band or (0.0, 0.0)
        return min(self._miss + jump, high - low + STILL_SHARE * (self._miss + jump))

    @property
    def fewest_an_hour(self) -> int:
        """0 unless it has reported in each of the last twelve hours."""
        last = self._past[-12:]
        hours = 24 * last[:, _DAY] + last[:, _HOUR]
        return int(last[:, _COUNT].min()) if len(last) == 12 and np.ptp(hours) < 12 else 0

    def absorb(self, span: Span, day: int, hour: int, *, live: bool) -> None:
        """Add a finished hour, which is all that a restart has to go by."""
        band = self._band_at(hour)
        miss = max(_outside(span.low, band), _outside(span.high, band))
        row = (hour, day, span.count, span.mean, span.low, span.high, span.jump, span.gap, miss)
        self._past = np.vstack([self._past[1 - HOURS_KEPT :], row])
        self._seen += 0 if live else span.count
        self.open, self._hour = Span(), -1

    def _expect(self, hour: int) -> None:
        past, self._hour = self._past, hour
        if not len(past):
            self._low, self._high = math.inf, -math.inf
            return
        self.centre = float(np.median(past[:, _MEAN]))
        self._band = self._band_at(hour)
        self._low, self._high = -_usual(-past[:, _LOW]), _usual(past[:, _HIGH])
        self._jump, self._gap, self._miss = (_usual(past[:, at]) for at in (_JUMP, _GAP, _MISS))
        if self._band:  # What happens every day at this hour is usual, though rare in the week.
            self._low, self._high = min(self._low, self._band[0]), max(self._high, self._band[1])
            self._jump = max(self._jump, _daily(self._near(hour, _JUMP)))

    def _band_at(self, hour: int) -> tuple[float, float] | None:
        if len(self._past) < 23 or not len(highs := self._near(hour, _HIGH)):
            return None
        return -_daily(self._near(hour, _LOW, -1)), _daily(highs)

    def _near(self, hour: int, column: int, sign: int = 1) -> NDArray[np.float64]:
        """For each earlier day, the largest value within an hour of this one."""
        past = self._past
        offset = (past[:, _HOUR] - hour + 12) % 24 - 12
        moment = 24 * past[:, _DAY] + past[:, _HOUR]
        near = (abs(offset) <= 1) & (moment < moment[-1] - 2)
        days, values = (moment - offset)[near], sign * past[near, column]
        return np.array([values[days == day].max() for day in np.unique(days)])


def _usual(peaks: NDArray[np.float64]) -> float:
    """Not the very largest, so that one incident does not hide the next."""
    return float(np.sort(peaks)[-1 - math.floor(USUAL_SHARE * len(peaks))])


def _daily(peaks: NDArray[np.float64]) -> float:
    """What two days have reached, as a weekend does."""
    return float(np.sort(peaks)[-2 if len(peaks) > 2 else -1])


def _outside(value: float, band: tuple[float, float] | None) -> float:
    return max(0.0, band[0] - value, value - band[1]) if band else 0.0
