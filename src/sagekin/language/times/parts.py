"""The parts of a time, as a small model copies them from a message. Code does the calendar."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sagekin.errors import UnclearError
from sagekin.language.times.clocks import PARTS_OF_DAY, take_clocks, take_parts
from sagekin.language.times.durations import DAY, DURATION, WEEK, Duration
from sagekin.language.times.names import DAY_NAMES, MONTH, MONTHS, ORDINAL, WEEKDAY, ordinal
from sagekin.language.times.once import day_in, on, to_come
from sagekin.language.times.phrases import MAX_WHEN, Phrase, unreadable
from sagekin.language.times.repeats import times_of_day
from sagekin.language.times.schedules import Timing, timing

_EVERY = ["day", "weekday", "weekend", "week", "other week", "month", "year", "hour"]
SCHEMA: dict[str, dict[str, Any]] = {
    "every": {"type": "string", "enum": _EVERY},
    "in": {"type": "string"},
    "each": {"type": "string"},
    "day": {"type": "string"},
    "date": {"type": "string"},
    "time": {"type": "string"},
}
"""The JSON Schema of each part. All of them are optional."""
_NOTHING = {"", "none", "null", "n/a", "unknown", "unspecified", "any", "-", "false"}
_WEEKDAYS = rf"(?:(?:{WEEKDAY}|weekdays?|weekends?|and|to)[ ,&-]*)+"
_RANKED = rf"(?:[1-5]{ORDINAL}|last) {WEEKDAY}"
_IN_ANY_MONTH = rf"(?:the )?(?:\d\d?{ORDINAL}|(?:{_RANKED}|end|last day) of (?:the )?month)"
_YEAR = re.compile(r"[ ,]+\d{4}$")
_FROM_TODAY = r"\b(?:today|tonight|tomorrow|next|this|\d{4})\b"


@dataclass(frozen=True)
class _Parts:
    """Each part in its right place and in one spelling. `day` holds the date too."""

    every: str = ""
    wait: str = ""
    day: str = ""
    time: str = ""

    @classmethod
    def of(cls, given: Mapping[str, object]) -> "_Parts":
        every, wait, each, day, number, time = (_text(given.get(key)) for key in SCHEMA)
        wait, each = _with_unit(wait, r"in|after"), _with_unit(each, r"every|each")
        if re.fullmatch(rf"(?:in )?{DURATION}", time) and not re.fullmatch(r"\d+h", time):
            wait, time = wait or time.removeprefix("in "), ""
        if re.fullmatch(rf"(?:in )?{DURATION}", day):
            wait, day = wait or day.removeprefix("in "), ""
        if wait and not re.search(DURATION, wait):  # It holds a day or a time, such as "tomorrow".
            day, wait = day if wait in {day, time} else f"{wait} {day}".strip(), ""
        if repeated := re.match(r"(?:every|each) (?:(2) (?=[a-z]))?(?:day$)?", day):
            every, day = every or ("2 weeks" if repeated[1] else "day"), day[repeated.end() :]
        every = {"2 week": "2 weeks"}.get(every, every).removeprefix("every ")
        if every and wait:
            each, wait = each or wait, ""
        if each and every in {"weekday", "weekend"}:
            day = day or every  # It is kept so that it is refused, and not silently dropped.
            each = "" if each == "1 day" else each
        every = re.sub(r"^1 (?=[a-z]+$)", "", each) or every
        day, number = _dated(day), _dated(number)
        if re.fullmatch(_WEEKDAYS, day) and every in {"month", "year"} and number:
            day = ""
        elif number and every and re.fullmatch(_WEEKDAYS, day):
            number = ""
        if re.search(rf"\b{re.escape(number.removeprefix('the '))}\b", day) and number:
            number = ""
        return cls(every, wait, f"{day} {number}".strip(), time.removeprefix("at "))

    def __str__(self) -> str:
        named = re.fullmatch("|".join(PARTS_OF_DAY), self.time)
        at = f"at {self.time}" if self.time[:1].isdigit() or self.time == "night" else self.time
        at = f"in the {at}" if named and self.time != "night" else at
        if self.every:
            return " ".join(self._repeating(at).split())
        wait = self.wait and (f"{self.wait[1:]} ago" if self.wait[0] == "-" else f"in {self.wait}")
        return " ".join(f"{wait} {self.day} {at}".split())

    def _repeating(self, at: str) -> str:
        every, day = self.every, self.day
        if Duration.of(every if every[0].isdigit() else f"1 {every}").seconds:
            if re.fullmatch(_WEEKDAYS, day):
                return f"every {every} on {day} {at}"
            return f"every {every} starting {day} {at}" if at else f"every {every} {_from(day)}"
        if every in {"day", "week", "weekday", "weekend"}:
            if re.fullmatch(_WEEKDAYS, day):
                return f"every {day} {at}"
            if re.fullmatch(_IN_ANY_MONTH, day) and "month" in day:
                every = "month"
        if every == "year" and re.search(rf"\b{MONTH}", day):
            return f"every year on {_YEAR.sub('', day)} {at}"
        if re.fullmatch(_WEEKDAYS, day.removeprefix("next ")) and "weeks" in every:
            return f"every {every} on {day.removeprefix('next ')} {at}"
        if day and "month" in every and not re.search(rf"{_FROM_TODAY}|\b{MONTH}", day):
            return f"every {every} on {re.sub(r' (?:the )?month$', '', day)} {at}"
        return f"every {every} {at} {_from(day)}"


def worded(parts: Mapping[str, object]) -> str:
    """The plain English for these parts, which `timing` reads. It is empty if there are none."""
    return str(_Parts.of(parts))


def day_named(parts: Mapping[str, object], today: date) -> date:
    """The one day that is meant. With a year, it may have passed."""
    words = str(replace(_Parts.of(parts), every="", time=""))
    try:
        return day_in(Phrase(words), today)
    except (ValueError, OverflowError):
        raise unreadable(words) from None


def moved(parts: Mapping[str, object], old: Timing, due: datetime, now: datetime) -> Timing:
    """The timing of a reminder that is next due at `due`, with only the given parts changed."""
    zone, new = ZoneInfo(old.zone), _Parts.of(parts)
    due, now = due.astimezone(zone), now.astimezone(zone).replace(microsecond=0)
    if new == _Parts():
        raise UnclearError("When should it be instead?")
    if new.every:
        return timing(str(_with_the_rest_of(due, new)), zone, now)
    if old.recurs:
        return _moved_series(new, old, due, now)
    if new.wait and not new.day:
        return _postponed(new, zone, due, now)
    if not new.day and due.date() >= now.date() and not re.search(_FROM_TODAY, new.time):
        new = replace(new, day=due.date().isoformat())
    if new.day == "tonight" or re.search("|".join(PARTS_OF_DAY), new.day) or new.wait:
        return timing(str(new), zone, now)
    return timing(str(replace(new, time=new.time or _exactly(due))), zone, now)


def _postponed(new: _Parts, zone: ZoneInfo, due: datetime, now: datetime) -> Timing:
    if not re.fullmatch(rf"-?{DURATION}", new.wait):
        raise unreadable(new.wait)
    length = -Duration.of(new.wait) if new.wait[0] == "-" else Duration.of(new.wait)
    try:
        first = length.after(max(due, now, key=datetime.timestamp))
    except (ValueError, OverflowError):
        raise unreadable(new.wait) from None
    if new.time:
        return timing(str(_Parts(day=first.date().isoformat(), time=new.time)), zone, now)
    return Timing(zone.key, first=to_come(first, now))


def _with_the_rest_of(due: datetime, new: _Parts) -> _Parts:
    """A reminder that is made to repeat keeps its time of day, and its day where that fits."""
    if Duration.of(new.every if new.every[0].isdigit() else f"1 {new.every}").seconds:
        return new
    days = {"week": DAY_NAMES[due.weekday()].lower(), "month": f"the {ordinal(due.day)}"}
    days["year"] = f"{due.day} {MONTHS[due.month - 1].lower()}"
    day = days.get(new.every.split()[-1].removesuffix("s"), "")
    return replace(new, day=new.day or day, time=new.time or _exactly(due))


def _moved_series(new: _Parts, old: Timing, due: datetime, now: datetime) -> Timing:
    one_run = UnclearError("That reminder repeats, so what should its schedule be from now on?")
    fields = (old.cron or "").split()
    has_one_time = len(fields) == 5 and fields[0].isdigit() and fields[1].isdigit()
    if new.wait or not (has_one_time or (old.every and not old.every % DAY)):
        raise one_run
    if new.day:
        if not (every := _interval_for(new.day, old)):
            raise one_run
        series = replace(new, every=every, time=new.time or _exactly(due))
        return timing(str(series), ZoneInfo(old.zone), now)
    phrase = Phrase(f"at {new.time}")
    times = times_of_day(take_clocks(phrase), take_parts(phrase), daily=False)
    phrase.finish()
    if len(times) != 1:
        raise UnclearError("At which one time of day should it be?")
    if old.cron:
        return replace(old, cron=" ".join([str(times[0].minute), str(times[0].hour), *fields[2:]]))
    shifted = replace(old, first=on(due.date(), times[0], now))
    return replace(old, first=shifted.next_after(now))


def _interval_for(day: str, old: Timing) -> str | None:
    """How often `old` repeats, if `day` can stand in for the day that it falls on."""
    if old.every:
        is_weekly = not old.every % WEEK and re.fullmatch(_WEEKDAYS, day)
        return f"{old.every // WEEK} weeks" if is_weekly else None
    dates, months, weekdays = (old.cron or "").lower().split()[2:]
    if months != "*":
        return "year" if months.isdigit() and re.search(rf"\b{MONTH}", day) else None
    if dates != "*" or re.search(r"#|\dl", weekdays):
        return "month" if re.fullmatch(_IN_ANY_MONTH, day) else None
    # "Move it to Friday" may mean one run, if there are several in a week.
    is_whole = re.fullmatch(r"\w+", weekdays) or not re.fullmatch(WEEKDAY, day)
    return "week" if is_whole and re.fullmatch(_WEEKDAYS, day) else None


def _text(value: object) -> str:
    words = Phrase(str(value)[:MAX_WHEN].replace("_", " ")).words
    return "" if words in _NOTHING else words


def _with_unit(length: str, lead: str) -> str:
    """A bare number counts minutes. A model writes 0 for a part that it has no use for."""
    length = re.sub(rf"^(-?) ?\+?(?:(?:{lead}) )?", r"\1", length)
    length = re.sub(r"^-?(.*) (?:earlier|sooner)$", r"-\1", length).removesuffix(" later")
    length = re.sub(r"^(-?)(?=(?:minute|hour|day|week|month|year)$)", r"\g<1>1 ", length)
    if re.fullmatch(r"0+(?: [a-z]+)?", length):
        return ""
    return f"{length} minutes" if re.fullmatch(r"-?\d+(?:\.\d+)?", length) else length


def _dated(day: str) -> str:
    day = day.removeprefix("on ")
    if number := re.fullmatch(rf"(?:the )?(\d\d?)(?:{ORDINAL}|\.)?", day):
        return f"the {ordinal(int(number[1]))}" if int(number[1]) else ""
    if re.fullmatch(rf"(?:the )?{_RANKED}", day):
        return f"{day} of the month"
    return day.replace("of month", "of the month")


def _from(day: str) -> str:
    return f"starting {day}" if day and day != "today" else ""


def _exactly(due: datetime) -> str:
    """With am or pm where it is needed, because 10:30 alone may be read as the evening."""
    return f"{due:%H:%M}" + ("am" if due.hour in {10, 11} else "")
