"""The days that English words point at: "yesterday", "last March", "8 May 2023"."""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from sagekin.language.times.names import MONTHS, ORDINAL, SHORT_MONTHS, WEEKDAYS

# Seasons of the northern hemisphere, by first month.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "a couple of": 2, "three": 3, "a few": 3, "four": 4}
COUNTS |= {"five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}
_STEP = {"last": -1, "this past": -1, "this": 0, "next": 1}
_NEAR_DAYS = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0}
_NEAR_DAYS |= {"this morning": 0, "tonight": 0, "the day after tomorrow": 2, "tomorrow": 1}
_DRIFTS = re.compile(r"last|next|this|ago|yesterday|today|tonight|tomorrow", re.I)

Days = tuple[date, date]
EARLIEST, LATEST = date(1900, 1, 1), date(2200, 1, 1)
"""The far end of a period that is open."""


@dataclass(frozen=True)
class Period:
    """From `first` to `last`, both included, as named by `text[start:end]`."""

    first: date
    last: date
    start: int
    end: int
    relative: bool
    """Whether the words mean something else on another day."""

    def __str__(self) -> str:
        first, last = self.first, self.last
        if first == last:
            return spell(first)
        if first == EARLIEST and last.year > first.year:
            return f"the time before {spell(last + timedelta(1))}"
        if last == LATEST:
            return f"the time after {spell(first - timedelta(1))}"
        if (first, last) == _year(first.year):
            return str(first.year)
        if (first, last) == _month(first.year, first.month):
            return f"{MONTHS[first.month - 1]} {first.year}"
        return f"{spell(first)} to {spell(last)}"


def spell(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def periods(text: str, today: date) -> list[Period]:
    """Every period in `text`, written on `today`. Where rules overlap, the earlier one wins."""
    if text.isascii() and _HINT_WORDS.isdisjoint(text.translate(_SPACED).split()):
        return []
    if not (hints := {match.lastgroup for match in _HINT.finditer(text.lower())}):
        return []
    found: list[Period] = []
    for hint, words, resolve in _RULES:
        for match in re.finditer(rf"\b{words}\b", text, re.I) if hint in hints else ():
            if len(found) == MAX_PERIODS:
                break
            if any(match.start() < seen.end and seen.start < match.end() for seen in found):
                continue
            parts = {key: value.lower() for key, value in match.groupdict().items() if value}
            try:
                found.append(Period(*resolve(parts, today), *match.span(), "year" not in parts))
            except (ValueError, OverflowError, KeyError):
                continue  # Such as 31 February.
    return sorted(found, key=lambda period: period.start)


def drifts(period: Period, text: str) -> bool:
    """Whether its words, such as "yesterday", would mislead if they were read on a later day."""
    return period.relative and bool(_DRIFTS.search(text, period.start, period.end))


def _year(year: int) -> Days:
    return date(year, 1, 1), date(year, 12, 31)


def _month(year: int, month: int, length: int = 1) -> Days:
    """`month` may run past either end of the year."""
    first_year, first = divmod(year * 12 + month - 1, 12)
    last_year, last = divmod(year * 12 + month + length - 2, 12)
    end = date(last_year, last + 1, monthrange(last_year, last + 1)[1])
    return date(first_year, first + 1, 1), end


def _month_number(word: str) -> int:
    if word.isdigit():
        return int(word)
    return SHORT_MONTHS.index(word[:3]) + 1


def _one_day(parts: dict[str, str], today: date) -> Days:
    month, day = _month_number(parts["month"]), int(parts["day"])
    found = date(int(parts.get("year", today.year)), month, day)
    if "year" not in parts:
        # Take the nearest such day, leaning to the past.
        if (found - today).days > 120:
            found = found.replace(year=today.year - 1)
        elif (today - found).days > 245:
            found = found.replace(year=today.year + 1)
    return found, found


def _part_of_year(parts: dict[str, str], today: date) -> Days:
    season = parts.get("season")
    month, length = (_SEASONS[season], 3) if season else (_month_number(parts["month"]), 1)
    if "year" in parts:
        return _month(int(parts["year"]), month, length)
    if "of" in parts:
        return _month(today.year + _STEP[parts["of"]], month, length)
    choices = [_month(today.year + offset, month, length) for offset in (-2, -1, 0, 1)]
    match _STEP.get(parts.get("step", "")):
        case -1:
            return max(days for days in choices if days[1] < today)
        case 1:
            return min(days for days in choices if days[0] > today)
        case 0:
            return next((days for days in choices if days[0] <= today <= days[1]), choices[2])
    return max(days for days in choices if days[0] <= today)


def _near_day(parts: dict[str, str], today: date) -> Days:
    return _unit("day", _NEAR_DAYS[parts["words"]], today)


def _weekday(parts: dict[str, str], today: date) -> Days:
    ahead = (WEEKDAYS.index(parts["weekday"][:3]) - today.weekday()) % 7
    offset = {-1: ahead - 7, 0: ahead, 1: ahead or 7}[_STEP[parts["step"]]]
    return _unit("day", offset, today)


def _stepped(parts: dict[str, str], today: date) -> Days:
    return _unit(parts["unit"], _STEP[parts["step"]], today)


def _counted(parts: dict[str, str], today: date) -> Days:
    count = COUNTS.get(parts["count"]) or int(parts["count"])
    return _unit(parts["unit"], -count, today)


def _unit(unit: str, offset: int, today: date) -> Days:
    if unit == "year":
        return _year(today.year + offset)
    if unit == "month":
        return _month(today.year, today.month + offset)
    if unit == "day":
        return today + timedelta(offset), today + timedelta(offset)
    monday = today + timedelta(7 * offset - today.weekday())
    return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)


def _whole_year(parts: dict[str, str], _: date) -> Days:
    return _year(int(parts["year"]))


MAX_PERIODS = 16
_NAMES = "|".join([*MONTHS, "sept", *SHORT_MONTHS]).lower()
_M = rf"(?P<month>{_NAMES})\b"
_D = rf"(?P<day>[0-3]?\d){ORDINAL}?"
_Y = r"(?P<year>(?:19|20)\d\d)"
_S = rf"(?P<step>{'|'.join(_STEP)})"
_M_OR_SEASON = rf"(?:{_M}|(?P<season>{'|'.join(_SEASONS)}))"
_UNIT = r"(?P<unit>day|weekend|week|month|year)"
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues?|thurs?|fri)"
# Most records name no time. One search says so, or says which few rules are worth trying.
_RELATIVE = "last|next|ago|yesterday|today|tonight|tomorrow"
_HINT = re.compile(
    rf"\b(?:(?P<year>(?:19|20)\d\d)|(?P<month>{_NAMES})|(?P<relative>{_RELATIVE}"
    r"|this(?= (?:past|morning|week|month|year"
    rf"|{'|'.join([*_SEASONS, *WEEKDAYS])}|{_NAMES}))))\b"
)
# Looking up each word of plain ASCII is several times quicker still.
_HINT_WORDS = {*f"{_NAMES}|{_RELATIVE}|this".split("|"), *map(str, range(1900, 2100))}
_SPACED = "".join(chr(code).lower() if chr(code).isalnum() else " " for code in range(128))
# Each is compiled when it is first needed, which spares most commands all of them.
_RULES: list[tuple[str, str, Callable[[dict[str, str], date], Days]]] = [
    ("year", rf"{_Y}-(?P<month>\d\d)-(?P<day>\d\d)", _one_day),
    ("month", rf"{_D}(?: of)? {_M}(?:,? ?{_Y})?", _one_day),
    ("month", rf"{_M}\.? {_D}(?:, ?{_Y})", _one_day),
    ("month", rf"{_M}\.? {_D}(?: {_Y})?", _one_day),
    ("year", rf"{_M_OR_SEASON}(?:,| of)? {_Y}", _part_of_year),
    ("relative", rf"{_M_OR_SEASON}(?: of)? (?P<of>last|this|next) year", _part_of_year),
    ("relative", rf"{_S} {_M_OR_SEASON}", _part_of_year),
    ("month", rf"(?:in|during|since|until) {_M}", _part_of_year),
    ("relative", rf"(?P<words>{'|'.join(_NEAR_DAYS)})", _near_day),
    ("relative", rf"{_S} {_WEEKDAY}", _weekday),
    ("relative", rf"(?<!the ){_S} (?P<unit>weekend|week|month|year)", _stepped),
    ("relative", rf"(?P<count>\d{{1,3}}|{'|'.join(COUNTS)}) {_UNIT}s? ago", _counted),
    ("year", rf"(?:in|during|since|until|from|of|before|after) {_Y}", _whole_year),
]
