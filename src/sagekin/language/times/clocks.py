"""Times of day, such as "9.30", "quarter to eight" or "7 in the evening"."""

import re
from dataclasses import dataclass
from datetime import time

from sagekin.language.times.phrases import Phrase, UnreadableTimeError

USUAL = time(9)
"""The time of a day that is named without one."""
DAWN = 6
PARTS_OF_DAY = {"morning": 8, "afternoon": 15, "evening": 19, "night": 22}
_NAMED = {"noon": 12, "midday": 12, "lunchtime": 12, "midnight": 0}
_NOT_A_DATE = r"(?![\d/-]|\.\d|st|nd|rd|th)"
_CLOCK = (
    r"(?:\b(?P<offset>[1-5]?\d) min(?:ute)?s? (?P<way>past|after|to|till?|before) )?"
    rf"(?:\b(?:12(?::00)? ?)?(?P<name>{'|'.join(_NAMED)})s?\b"
    r"|(?<![\d:./])\b(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?::(?P<second>\d\d))?|h)?"
    rf"{_NOT_A_DATE}(?P<half>[ap]m)?(?P<oclock> ?o'? ?clock)?\b)"
)


@dataclass(frozen=True)
class Clock:
    """A time as it was said. `minutes` is below zero for "quarter to eight"."""

    hour: int
    minutes: int = 0
    second: int = 0
    bare: bool = False
    """Whether nothing in it tells morning from evening."""
    digital: bool = False
    """Whether it has digits for the minutes, as 2:30 has."""
    padded: bool = False
    """Whether it is written as 07:00 or 7h, which "in the evening" outweighs."""
    is_named: bool = False
    """Whether it is noon or midnight by name."""

    @property
    def ends_the_day(self) -> bool:
        return self.is_named and self.hour == 0 and self.minutes >= 0

    def at(self, hour: int) -> time:
        return time(*divmod((hour * 60 + self.minutes) % 1440, 60), self.second)

    def likely(self, part: str | None = None) -> time:
        """A bare 4 is 16:00 and a bare 7 is 07:00, unless the part of the day says otherwise."""
        if not (self.bare or (self.padded and part)) or part == "morning":
            return self.at(self.hour)
        if not part:
            return self.at(self.hour + 12 if self.hour <= DAWN else self.hour)
        # "In the evening at 7" is 19:00, but "at night at 2" is 02:00, and "at 12" is midnight.
        earliest = {"evening": 4, "night": DAWN}.get(part, 0)
        return self.at(self.hour % 12 + (12 if self.hour % 12 >= earliest else 0))


def is_next_day(part: str | None, at: time) -> bool:
    """Friday night at 1 is on Saturday."""
    return part in {"evening", "night"} and at.hour < DAWN


def take_parts(phrase: Phrase) -> list[str]:
    return [each[1] for each in phrase.take_all(rf"\b({'|'.join(PARTS_OF_DAY)})(?:s|ly)?\b")]


def take_clocks(phrase: Phrase, *, marked: bool = False) -> list[Clock]:
    """With `marked`, a number is left alone if it could be a day of the month or a year."""
    clocks: list[Clock] = []

    def read(found: re.Match[str]) -> str:
        if marked and found[0].isdigit() and not found.string.endswith("at ", 0, found.start()):
            return found[0]
        clocks.append(_clock(found, phrase))
        return " "

    phrase.words = re.sub(_CLOCK, read, phrase.words)
    return clocks


def _clock(found: re.Match[str], phrase: Phrase) -> Clock:
    offset = int(found["offset"] or 0) * (1 if found["way"] in {"past", "after"} else -1)
    if name := found["name"]:
        return Clock(_NAMED[name], offset, is_named=True)
    hour, minute, second = (int(found[key] or 0) for key in ("hour", "minute", "second"))
    if (hour, minute, second, found["half"]) == (24, 0, 0, None):
        return Clock(0, offset, is_named=True)
    if hour > 23 or max(minute, second) > 59 or (hour > 12 and found["half"] == "am"):
        raise UnreadableTimeError(phrase.written)
    if found["half"]:
        return Clock(hour % 12 + (12 if found["half"] == "pm" else 0), minute + offset, second)
    padded = hour <= 12 and bool(found["hour"].startswith("0") or re.search(r"\dh", found[0]))
    bare = hour <= 12 and not padded
    return Clock(hour, minute + offset, second, bare, bool(found["minute"]), padded)
