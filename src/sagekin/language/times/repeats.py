"""The cron line for English words that repeat by the calendar, such as "every weekday at 8"."""

import re
from datetime import date, datetime, time
from itertools import product

from sagekin.errors import InputError, UnclearError
from sagekin.language.times.clocks import (
    DAWN,
    PARTS_OF_DAY,
    USUAL,
    Clock,
    is_next_day,
    take_clocks,
    take_parts,
)
from sagekin.language.times.days import LAST, RANKED_WEEKDAY, spell_numeric_dates, take_date
from sagekin.language.times.names import MONTH, ORDINAL, WEEKDAY, WEEKDAYS
from sagekin.language.times.phrases import Phrase, UnreadableTimeError


def cron_line(phrase: Phrase, now: datetime, start: datetime | None, months_apart: int) -> str:
    """What the words leave open is taken from `start`, if there is one."""
    yearly = bool(phrase.take(r"\byear(?:ly)?\b"))
    if yearly:
        spell_numeric_dates(phrase)
        # A birthday comes with the year of birth. A year that is further off is a condition.
        phrase.words = re.sub(
            r"\byear (\d{4})", lambda found: found[0] * (int(found[1]) > now.year + 1), phrase.words
        )
    monthly = bool(phrase.take(r"\bmonth(?:ly)?\b") or months_apart)
    named_month = phrase.has(rf"\b{MONTH}")
    ranked = phrase.take_all(RANKED_WEEKDAY) if monthly or named_month else []
    days = [f"{WEEKDAYS.index(a[2]) + 1}{f'#{a[1]}' if a[1] else 'L'}" for a in ranked]
    clocks = take_clocks(phrase, marked=True) if named_month else []
    dates, months = _take_dates(phrase)
    if yearly and not months:
        if dates or days:
            raise UnclearError("In which month of each year do you mean?")
        dates, months = [str((start or now).day)], [(start or now).month]
    if (monthly or months) and not (dates or days):
        dates = [str(start.day if start else 1)]
    days += _take_weekdays(phrase)
    if phrase.take(r"\bweek(?:ly)?\b") and not days:
        days = [WEEKDAYS[start.weekday() if start else 0]]
    parts, clocks = take_parts(phrase), clocks + take_clocks(phrase)
    phrase.take_all(r"\b(?:every(?:day)?|each|and|days?|daily)\b|&")
    phrase.finish()
    if (dates and days) or (months and months_apart):
        raise UnreadableTimeError(phrase.written)
    times = times_of_day(clocks, parts, daily=not (dates or days))
    times = times or [start.time() if start else USUAL]
    if (dates or days) and any(is_next_day(part, at) for part in parts for at in times):
        raise UnclearError("That time is after midnight, so on which day should it fall?")
    if len({at.minute for at in times}) > 1:
        raise InputError("The times of one schedule must share their minute. Add one for each.")
    if months_apart > 1:
        first = start.month if start else _first_month(dates, now.date())
        months = sorted((first + n - 1) % 12 + 1 for n in range(0, 12, months_apart))
    fields = ([times[0].minute], [at.hour for at in times], dates, months, days)
    return " ".join(",".join(map(str, field)) or "*" for field in fields)


def times_of_day(clocks: list[Clock], parts: list[str], *, daily: bool) -> list[time]:
    """One time serves each part of the day, one part serves each time, or they pair off."""
    if not clocks:
        return [time(PARTS_OF_DAY[part]) for part in parts]
    if not parts:
        times: list[time] = []
        for clock in clocks:
            # What repeats is often an early call or a nightly job, so these are read as written,
            # unless they follow a later hour, as in "at 9 and 6".
            is_early = clock.hour == DAWN or (daily and clock.digital)
            in_order = not times or times[-1].hour < clock.hour
            times.append(clock.at(clock.hour) if is_early and in_order else clock.likely())
        return times
    named = [clock.likely() for clock in clocks if clock.is_named]
    if not (clocks := [clock for clock in clocks if not clock.is_named]):
        # "Every night at midnight" is one time, and "every morning and noon" is two.
        covered = {"night" if at.hour in {0, 23} else None for at in named}
        return [time(PARTS_OF_DAY[part]) for part in parts if part not in covered] + named
    pairs = zip(clocks, parts, strict=True) if len(clocks) == len(parts) else product(clocks, parts)
    times = [clock.likely(part) for clock, part in pairs]
    if len(set(times)) != max(len(clocks), len(parts)):
        raise UnclearError("Which times of day do you mean, such as 08:00 and 20:00?")
    return times + named


def _take_dates(phrase: Phrase) -> tuple[list[str], list[int]]:
    """Days of the month, as cron writes them, and the month if one is named."""
    number, month = take_date(phrase)
    dates = [] if number is None else ["L" if number == LAST else str(number)]
    dates += [each[1] for each in phrase.take_all(rf"\b(\d\d?){ORDINAL}\b")]
    if phrase.take(r"\blast day\b"):
        dates.append("L")
    return dates, [month] if month else []


def _take_weekdays(phrase: Phrase) -> list[str]:
    ranges = phrase.take_all(rf"\b{WEEKDAY} ?(?:-|to|through) ?{WEEKDAY}")
    days = [f"{each[1]}-{each[2]}".replace("-sun", "-7") for each in ranges]
    days += ["1-5"] * len(phrase.take_all(r"\b(?:week|work|working |business )days?\b"))
    days += ["0,6"] * len(phrase.take_all(r"\bweekends?\b"))
    return days + [each[1] for each in phrase.take_all(rf"\b{WEEKDAY}")]


def _first_month(dates: list[str], today: date) -> int:
    has_passed = dates and all(each != "L" and int(each) <= today.day for each in dates)
    return today.month + bool(has_passed)
