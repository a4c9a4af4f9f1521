"""The days that a question is about, which it may name more loosely than a note does."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from sagekin.language import intent
from sagekin.language.languages import with_english_names
from sagekin.language.times.names import DAY_NAMES, MONTHS, ORDINAL
from sagekin.language.times.periods import COUNTS, EARLIEST, LATEST, Period, periods

_COUNT = rf"\d{{1,3}}|{'|'.join(COUNTS)}"
_LATELY = re.compile(
    rf"\b(?:the last|(?:the )?past|last(?= (?:{_COUNT}) ))"
    rf"(?: ({_COUNT}))? (day|week|month|year)s?\b"
)
# "The 2nd book" names no day.
_DAY_OF_MONTH = re.compile(
    rf"\b(?:(?<=on )|(?<=since )|(?<=from ))the ([0-3]?\d){ORDINAL}\b"
    rf"|\bthe ([0-3]?\d){ORDINAL}(?=\W*$)"
)
_BOUND = re.compile(r"(?:\bthe (?P<unit>day|week|month) )?\b(?P<side>before|after) ")
_WEEKDAY = re.compile(rf"\b({'|'.join(DAY_NAMES).lower()})\b")
_MONTH = re.compile(rf"\b(?:{'|'.join(MONTHS).lower()})\b")
_BESIDE = re.compile(
    r"\bthe (?:(?P<unit>day|week|month) (?:(?P<before>before)|after)(?: that)?"
    r"|(?:(?P<earlier>previous)|next|following) (?P<second_unit>day|week|month))\W*$"
)
_UP_TO = r"\s*(?:-|–|to|and|until|till|through)\s*(?:the )?"


def asked_about(text: str, today: date, language: str = "") -> tuple[Period | None, str]:
    """The first period that it names, and the question without those words."""
    said = (with_english_names(text, language) if language else text).lower()
    named = periods(said, today)
    is_vague = not (language or re.search(r"(?<=\w )(?:May|March)\b", text))
    loose = sorted(_loosely(said, today, skips_may=is_vague), key=lambda each: each.start)
    if named:  # A loose one counts only as the start of a range, as in "January to March 2025".
        starts = [p for p in loose if re.fullmatch(_UP_TO, said[p.end : named[0].start])]
        named = [*starts[:1], *named]
    named = named or loose
    if not named:
        meant = periods(intent.period_in(text), today) if language else []
        return (replace(meant[0], start=0, end=0) if meant else None), text
    period = _bounded(_widened(named, said, today), said)
    return period, f"{said[: period.start]} {said[period.end :]}"


def beside(period: Period, text: str) -> Period | None:
    """Such as "the day after", counted from a period that was just spoken of."""
    if not (step := _BESIDE.search(text.lower())):
        return None
    sign, unit = (
        (-1 if step["earlier"] or step["before"] else 1),
        step["unit"] or step["second_unit"],
    )
    if unit == "day":
        first = last = (period.first if sign < 0 else period.last) + timedelta(sign)
    else:
        shift = relativedelta(weeks=1) if unit == "week" else relativedelta(months=1)
        first = period.first - shift if sign < 0 else period.last + timedelta(1)
        last = first + shift - timedelta(1)
    return Period(first, last, *step.span(), relative=True)


def compared_with(period: Period, rest: str, today: date) -> Period | None:
    """A second period in the `rest` of a question, as in "last week or the week before"."""
    near = (beside(period, clause) for clause in re.split(r"[,;.?!]", rest))
    other = next(filter(None, near), None) or asked_about(rest, today)[0]
    if not other or period.first <= other.first <= period.last:
        return None
    # "Weeks start on Monday" names nothing to compare a week with.
    days, own = (other.last - other.first).days + 1, (period.last - period.first).days + 1
    return other if own <= 2 * days <= 4 * own else None


def _loosely(said: str, today: date, *, skips_may: bool) -> Iterator[Period]:
    """A question looks back, so "the 23rd" and "Tuesday" are the last ones."""
    if lately := _LATELY.search(said):
        count = COUNTS.get(lately[1]) or int(lately[1] or 1)
        days, months = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}[lately[2]]
        first = today - relativedelta(days=days * count, months=months * count)
        yield Period(first, today, *lately.span(), relative=True)
    if numbered := _DAY_OF_MONTH.search(said):
        recent = (today - timedelta(back) for back in range(62))
        for day in (each for each in recent if each.day == int(numbered[1] or numbered[2])):
            yield Period(day, day, *numbered.span(), relative=True)
            break
    for weekday in _WEEKDAY.finditer(said):
        day = today - timedelta((today.weekday() - DAY_NAMES.index(weekday[1].title())) % 7)
        yield Period(day, day, *weekday.span(), relative=True)
    # In English, "may" and "march" with no capital are more often other words.
    for month in _MONTH.finditer(said):
        if not (skips_may and month[0] in {"may", "march"}):
            [whole] = periods(f"in {month[0]}", today)
            yield replace(whole, start=month.start(), end=month.end())


def _bounded(period: Period, said: str) -> Period:
    """To all the time before or after it, or to "the week before" it or "the week of" it."""
    if period.first == period.last and (
        week := re.search(r"\b(?:the )?week (?:of|starting) (?:the )?$", said[: period.start])
    ):
        monday = period.first - timedelta(period.first.weekday())
        return replace(period, first=monday, last=monday + timedelta(6), start=week.start())
    bounds = (b for b in _BOUND.finditer(said) if period.start in {b.start("side"), b.end()})
    if not (bound := next(bounds, None)):
        return period
    if near := beside(period, bound[0]):
        return replace(near, start=bound.start(), end=period.end)
    if bound["side"] == "before":
        return replace(period, first=EARLIEST, last=period.first - timedelta(1))
    return replace(period, first=period.last + timedelta(1), last=LATEST)


def _widened(named: list[Period], said: str, today: date) -> Period:
    """To "3 May to 9 May", "May 3 to 9", "3 to 9 May", "3 May last year" or "since May"."""
    first, after = named[0], said[named[0].end :]
    if second := next(iter(named[1:]), None):
        between = said[first.end : second.start]
        if re.fullmatch(_UP_TO, between):
            day, is_weekday = first.first, _WEEKDAY.fullmatch(said, first.start, first.end)
            while first.relative and day > second.last:
                day -= relativedelta(weeks=1) if is_weekday else relativedelta(years=1)
            if day <= second.last:
                return replace(first, first=day, last=second.last, end=second.end)
        if not between.strip() and first.first == first.last and str(second).isdigit():
            day = first.first + relativedelta(year=second.first.year)
            return replace(first, first=day, last=day, end=second.end)
    with suppress(ValueError):  # The month has no such day.
        if (end := re.match(rf"{_UP_TO}(\d\d?){ORDINAL}?\b", after)) and int(
            end[1]
        ) > first.last.day:
            return replace(
                first, last=first.last.replace(day=int(end[1])), end=first.end + end.end()
            )
        start = re.search(rf"\b(\d\d?){ORDINAL}?{_UP_TO}$", said[: first.start])
        if start and int(start[1]) < first.first.day:
            return replace(first, first=first.first.replace(day=int(start[1])), start=start.start())
    is_open = re.search(r"\bsince\b", said[max(0, first.start - 6) : first.end])
    if is_open and first.relative and first.first > today:
        return replace(first, first=first.first - relativedelta(years=1), last=today)
    return replace(first, last=max(today, first.last)) if is_open else first
