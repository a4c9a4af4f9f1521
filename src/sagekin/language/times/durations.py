"""Lengths of time, such as "90 secs" or "1 hour 30 minutes"."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

DAY = 86_400
WEEK = 7 * DAY
_SECONDS = {"s": 1, "m": 60, "h": 3600}
_DAYS = {"d": 1, "w": 7}
_MONTHS = {"mo": 1, "y": 12, "de": 120}
UNIT = (
    r"(?:(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|w(?:ee)?k|mo(?:nth)?|y(?:ea)?r|decade)s?"
    r"|[smhdwy])(?![a-z])"
)
_NUMBER = r"\d{1,9}(?:\.\d{1,6})?"
DURATION = rf"(?<![\d:.]){_NUMBER} ?{UNIT}(?:,? ?(?:and )?{_NUMBER} ?{UNIT})*(?!\d)"
"""It has no groups, and is written for the words of a `Phrase`."""


@dataclass(frozen=True)
class Duration:
    """Months and days keep the hour on the wall through a clock change. Seconds do not."""

    months: int = 0
    days: int = 0
    seconds: int = 0

    @classmethod
    def of(cls, words: str) -> "Duration":
        months = days = seconds = 0.0
        for count, unit in re.findall(rf"({_NUMBER}) ?({UNIT})", words):
            if size := _MONTHS.get(unit[:2]) or _MONTHS.get(unit[0]):
                months += float(count) * size
            else:
                days += float(count) * _DAYS.get(unit[0], 0)
                seconds += float(count) * _SECONDS.get(unit[0], 0)
        days += round(months % 1 * 30)
        return cls(int(months), int(days), round(seconds + days % 1 * DAY))

    def __neg__(self) -> "Duration":
        return Duration(-self.months, -self.days, -self.seconds)

    def day_after(self, day: date) -> date:
        """A month after 31 January is the last day of February."""
        year, month = divmod(day.year * 12 + day.month - 1 + self.months, 12)
        last = monthrange(year, month + 1)[1]
        return date(year, month + 1, min(day.day, last)) + timedelta(self.days)

    def after(self, start: datetime) -> datetime:
        wall = datetime.combine(self.day_after(start.date()), start.timetz())
        return (wall.astimezone(UTC) + timedelta(seconds=self.seconds)).astimezone(start.tzinfo)
