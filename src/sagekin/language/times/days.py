"""The coming days that words can mean, such as "Friday", "the 3rd" or "the end of the month"."""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, timedelta

from sagekin.errors import UnclearError
from sagekin.language.times.durations import Duration
from sagekin.language.times.names import (
    DAY_NAMES,
    MONTH,
    MONTHS,
    ORDINAL,
    SHORT_MONTHS,
    WEEKDAY,
    WEEKDAYS,
    ordinal,
)
from sagekin.language.times.periods import spell
from sagekin.language.times.phrases import Phrase, UnreadableTimeError

LAST = -1
RANKED_WEEKDAY = rf"\b(?:([1-5]){ORDINAL}|last) {WEEKDAY}"
_NEAR = {"day before yesterday": -2, "yesterday": -1, "today": 0, "day after tomorrow": 2}
_NEAR |= {"tomorrow": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_YEARS_AHEAD = 9
"""Enough to reach the next 29 February."""


def spell_numeric_dates(phrase: Phrase) -> None:
    """Writes 25/12 as "25th dec", so that no part of it is taken for a time of day."""

    def spelled(day: str, month: str, year: str | None) -> str:
        if not 1 <= int(month) <= 12:
            raise UnreadableTimeError(phrase.written)
        number = f"{ordinal(int(day))} " if day else ""
        return f" {number}{SHORT_MONTHS[int(month) - 1]} {f'year {year}' if year else ''} "

    def either_order(found: re.Match[str]) -> str:
        first, mark, second, year = found.groups()
        one, other = int(first), int(second)
        if mark == "." and not year:
            is_marked = found[0].endswith(".") or found.string.endswith("on ", 0, found.start())
            is_clock = one <= 24 and len(second) == 2 and not (is_marked and 1 <= other <= 12)
            if is_clock or found.string.endswith("at ", 0, found.start()):
                return found[0]
        if one != other and 1 <= min(one, other) <= max(one, other) <= 12:
            raise UnclearError(
                f"Does {found[0]} mean {one} {MONTHS[other - 1]} or {other} {MONTHS[one - 1]}?"
            )
        return spelled(second, first, year) if other > 12 else spelled(first, second, year)

    phrase.words = re.sub(
        r"\b(\d{4})([/.-])(\d\d?)(?:\2(\d\d?))?(?:t(?=\d)|\b)",
        lambda found: spelled(found[4], found[3], found[1]),
        phrase.words,
    )
    phrase.words = re.sub(rf"\b(\d\d?)-{MONTH}-(\d+)", r"\1 \2 year \3", phrase.words)
    phrase.words = re.sub(
        r"(?<![\d:])\b(\d\d?)([/.]|-(?=\d\d?-))(\d\d?)(?:\2(\d{4}|\d\d)\b|\b\.?)(?!\d| ?[hdwms]\b"
        r"| (?:sec|min|hour|hr|day|week|month|year))",
        either_order,
        phrase.words,
    )


def take_days(phrase: Phrase, today: date, anchor: date | None = None) -> list[date]:
    """The days that fit, soonest first, or none if no day is named.

    They are in the past only if the words allow nothing else. `anchor` is a day that a duration
    has led to, as in "in 2 weeks on Friday".
    """
    near = phrase.take(rf"\b({'|'.join(_NEAR)})\b")
    days = _take_in_month(phrase, today)
    week = phrase.take(r"\b(?:(end) of (?:the )?(?:(this|next) )?|(last|this|next) )week\b")
    step, weekdays = _take_weekdays(phrase)
    for exact in filter(None, [near and today + timedelta(_NEAR[near[1]]), anchor]):
        if exact is anchor and weekdays and not days:
            return _in_week(exact, weekdays)
        if days and exact not in days[:2]:
            raise UnclearError(f"Do you mean {in_full(exact)} or {in_full(days[0])}?")
        days = [exact]
    if week:
        weeks = _STEPS[week[2] or week[3] or "this"]
        if not (days or weekdays or week[1] or weeks):
            raise UnclearError("Which day this week do you mean?")
        if not days:
            found = _in_week(today + timedelta(7 * weeks), weekdays or [4 if week[1] else 0])
            is_over = week[1] and not weeks and not weekdays and found[0] < today
            return [today] if is_over else _from(today, found)
    if days and weekdays and days[0].weekday() not in weekdays:
        raise UnclearError(f"{spell(days[0])} is a {_weekday(days[0])}, so which day do you mean?")
    if days or not weekdays:
        return [day for day in days if not weekdays or day.weekday() in weekdays]
    if step == "this" and len(weekdays) > 1:
        return _from(today, _in_week(today, weekdays))
    offsets = {"last": range(-7, 0), "next": range(1, 8)}.get(step, range(8))
    if step == "next" and len(weekdays) > 1 and today.weekday() in weekdays:
        offsets = range(2, 9)  # On a Saturday, next weekend does not begin tomorrow.
    return [day for n in offsets if (day := today + timedelta(n)).weekday() in weekdays]


def _take_weekdays(phrase: Phrase) -> tuple[str, list[int]]:
    if found := phrase.take(r"\b(?:(last|this|next) |over the )?weekend\b"):
        return found[1] or "this", [5, 6]
    named = phrase.take_all(rf"\b(?:(last|this|next) )?{WEEKDAY}")
    weekdays = sorted({WEEKDAYS.index(each[2]) for each in named})
    if len(weekdays) > 1:
        choices = " or ".join(DAY_NAMES[each] for each in weekdays)
        raise UnclearError(f"Do you mean once, on {choices}, or every week?")
    return (named[0][1] or "" if named else ""), weekdays


def _take_in_month(phrase: Phrase, today: date) -> list[date]:
    """A day that is given by its place in a month."""
    stepped = phrase.take(r"\b(last|this|next) year\b")
    year = today.year + _STEPS[stepped[1]] if stepped else None
    if written := phrase.take(r"\byear (\d{4}|\d\d)\b|\b([12]\d{3})\b"):
        year = int(written[1] or written[2])
    elif written := re.search(rf"\b(\d\d? {MONTH}) ([2-9]\d)\b", phrase.words):
        phrase.words, year = phrase.words.replace(written[0], written[1]), int(written[3])
    year = year + 2000 if year is not None and year < 100 else year
    has_month = phrase.has(rf"\b(?:month\b|{MONTH})")
    ranked = phrase.take(rf"{RANKED_WEEKDAY}(?= (?:of|in|next|this)\b)") if has_month else None
    if not (ranked or has_month):
        ranked = phrase.take(rf"\b([1-5]){ORDINAL} {WEEKDAY}")
    number, month = take_date(phrase)
    if phrase.has(r"\bthe +year\b") and number in {1, LAST} and not month:
        phrase.take(r"\byear\b")
        year = today.year + (number == 1)
    within = phrase.take(r"\b(?:(last|this|next) )?month\b")
    if number is None and not (ranked or month or year or within):
        return []
    if number is None and not ranked:
        if within and within[1] in {"this", None}:
            raise UnclearError("Which day of the month do you mean?")
        number = 1
    if year and not month and not within:
        month = 12 if number == LAST else 1
    if month:
        years = [year] if year else range(today.year, today.year + _YEARS_AHEAD)
        months = [date(each, month, 1) for each in years]
    else:
        steps = [_STEPS[within[1]]] if within and within[1] else range(13)
        months = [Duration(months=step).day_after(today.replace(day=1)) for step in steps]
    days = [day for first in months for day in _in_month(first, number, ranked)]
    if not days:
        missing = ranked[0] if ranked else ordinal(number or 0)
        where = MONTHS[months[0].month - 1] if month or within else "A month"
        raise UnclearError(f"{where} has no {missing}, so which day do you mean?")
    days = _from(today, days)
    # Somebody who gives today's date and a time that has passed does not mean next year.
    return days[:1] if month else days


def take_date(phrase: Phrase) -> tuple[int | None, int | None]:
    """A day of the month, which may be `LAST`, and a month. Either may be missing."""
    number = None
    if edge := phrase.take(
        r"\b(?:(end|last day)|start|beginning|1st day) of(?! (?:the |this |next )?week)"
        r"|\b(?<=month )(end)\b"
    ):
        number = LAST if edge[1] or edge[2] else 1
    elif found := phrase.take(
        rf"\b(\d\d?)(?:{ORDINAL}\b(?: day\b)?|\.?(?= ?(?:of )?{MONTH}))|(?<=\bthe )(\d\d?)\b"
    ):
        number = int(found[1] or found[3])
    month = phrase.take(rf"\b{MONTH}" + (r"(?: +(\d\d?)\b)?" if number is None else "()"))
    if month and month[2]:
        number = int(month[2])
    return number, SHORT_MONTHS.index(month[1]) + 1 if month else None


def _in_month(first: date, number: int | None, ranked: re.Match[str] | None) -> list[date]:
    days = [first + timedelta(n) for n in range(monthrange(first.year, first.month)[1])]
    if ranked:
        days = [day for day in days if WEEKDAYS[day.weekday()] == ranked[2]]
        number = int(ranked[1] or LAST)
    return days[-1:] if number == LAST else [day for n, day in enumerate(days, 1) if n == number]


def _in_week(day: date, weekdays: Iterable[int]) -> list[date]:
    return [day + timedelta(weekday - day.weekday()) for weekday in weekdays]


def _from(today: date, days: list[date]) -> list[date]:
    return [day for day in days if day >= today] or days[-1:]


def _weekday(day: date) -> str:
    return DAY_NAMES[day.weekday()]


def in_full(day: date) -> str:
    return f"{_weekday(day)} {spell(day)}"
