"""A date that is written out in full, as in a cell, an option, a heading or a file's name."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, tzinfo
from typing import Literal

from sagekin.errors import InputError
from sagekin.language.times.names import ANY_WEEKDAY, ORDINAL, SHORT_MONTHS
from sagekin.language.times.periods import periods

DateOrder = Literal["dmy", "mdy"]
NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d\d?)([/.-])(\d\d?)\2(?:\d{4}|\d\d)(?![\d/-]|\.\d)")
MAX_DATE = 100
_UNIX_TIME = re.compile(r"\d{9,13}(\.\d+)?|\d{16}|\d{19}")
_DAY_NUMBER = re.compile(r"[2-6]\d{4}([.,]\d+)?")
# Spellings that dateutil refuses or misreads, each with one that it reads.
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"^((?:19|20)\d{6})(\d{4}|\d{6})$": r"\1T\2",
        r"^(\d{4}) ?[:年년] ?(\d\d?) ?[:月월] ?(\d\d?)[日일]?": r"\1-\2-\3 ",
        r"(?<![\d.])(\d\d?)\. ?(\d\d?)\. ?(\d{4})\b": r"\1.\2.\3",
        r"^(\d\d?)(?: ?/ ?| - | )(\d\d?)(?: ?/ ?| - | )(\d{4})\b": r"\1/\2/\3",
        r"\(?(?:GMT|UTC) ?([-+][\d:]+)\)?(?: \(.*\))?$": r"\1",  # It would turn the sign round.
    }.items()
]
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_NO_YEAR = 4
_LAST_SHORT_YEAR = 2068
"""As in POSIX, 68 is 2068 and 69 is 1969."""
_MONTH = rf"(?:{'|'.join(SHORT_MONTHS)})[a-z]*\.?"
_DAY = rf"\d\d?{ORDINAL}?"
_DATE = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?:[T ]\d\d:\d\d(?::\d\d)?)?"
    r"|\d\d?[/.]\d\d?[/.]\d\d(?:\d\d)?, \d\d?:\d\d(?::\d\d)?(?:\s?[ap]m\b)?"  # As chats are saved.
    rf"|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|{_DAY}[ -]{_MONTH},?[ -]\d{{4}}|{_MONTH} {_DAY},? \d{{4}}"
    r")(?!\d)",
    re.I,
)
_DIGITS = re.compile(r"\d\d")
"""Every date has them, and they are far quicker to look for."""
_BEFORE_DATE = re.compile(rf"[-*+\[( \u200e]*(?:date:\W*)?(?:(?:{ANY_WEEKDAY})\w*,? )?", re.I)
_PACKED_DATE = re.compile(r"(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6})?(?![^\W_])")


class AmbiguousDateError(InputError):
    """The day could be the month."""


def order_shown_by(texts: Iterable[str]) -> DateOrder | None:
    """The order of day and month, if some date such as 25/03/2024 shows it and none differs."""
    orders = {_order_of(match) for text in texts for match in NUMERIC_DATE.finditer(text)} - {None}
    return orders.pop() if len(orders) == 1 else None


def _order_of(match: re.Match[str]) -> DateOrder | None:
    first, second = int(match[1]), int(match[3])
    if first > 12 >= second:
        return "dmy"
    return "mdy" if second > 12 >= first else None


def date_within(text: str, *, leading: bool = False) -> str | None:
    """The first thing that looks like a date or, with `leading`, one that opens the line."""
    if not _DIGITS.search(text):
        return None
    before = _BEFORE_DATE.match(text)
    found = _DATE.match(text, before.end() if before else 0) if leading else _DATE.search(text)
    return found[0] if found else None


def without_dates(text: str) -> str:
    return _DATE.sub("", text) if _DIGITS.search(text) else text


def is_only_a_date(line: str) -> bool:
    return not re.search(r"\w", _DATE.sub("", _BEFORE_DATE.sub("", line, 1), 1))


def unpacked(name: str) -> str:
    """With a date such as 20240301 written as 2024-03-01."""
    return _PACKED_DATE.sub(r"\1-\2-\3 ", name)


def timestamp(
    value: object, order: Callable[[], DateOrder | None] = lambda: None, zone: tzinfo | None = None
) -> datetime:
    """Read a date or a Unix time. One with no zone has `zone`, or else this machine's.

    `order` is asked only if needed.
    """
    given = text = str(value).strip()
    if _DAY_NUMBER.fullmatch(text):
        raise InputError(
            f"{text[:60]} is not a date, but may be a spreadsheet's number for one. "
            "Format its column like 2024-03-01."
        )
    try:
        if len(text) > MAX_DATE:
            raise ValueError("too long")
        text = " ".join(unicodedata.normalize("NFKC", text).split())
        for spelling, plain in _RESPELLINGS:
            if spelling.search(text):  # Quicker than a `sub` that finds nothing.
                text = spelling.sub(plain, text).strip()
        if _UNIX_TIME.fullmatch(text):
            seconds = float(text)
            while seconds > 1e11:  # It counts thousandths, millionths or billionths.
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC).astimezone(zone)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _spelled(text, order)
        moment.astimezone(UTC)  # Refuses the first and last days of the calendar.
        return moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone(zone)
    except (ValueError, ArithmeticError, OSError):
        raise InputError(f"{given[:60]!r} is not a date. Write it like 2024-03-01.") from None


def _spelled(text: str, order: Callable[[], DateOrder | None]) -> datetime:
    from dateutil.parser import parse

    day_first = False
    if match := NUMERIC_DATE.search(text):
        # Nobody who writes dates with dots puts the month first.
        certain = match[2] == "." or int(match[1]) == int(match[3])
        chosen = _order_of(match) or ("dmy" if certain else order())
        if chosen is None:
            raise AmbiguousDateError(
                f"{match[0]} could put the day or the month first. "
                "Write it like 2024-03-01, or import with --date-order dmy or mdy."
            )
        day_first = chosen == "dmy"
    elif not re.search(r"(?<!\d)(19|20)\d\d(?!\d)|\d[ -][A-Za-z]{3,}[ -]\d\d\b", text):
        raise ValueError("no year")
    with warnings.catch_warnings(action="ignore"):  # An unknown zone name is taken as local.
        found = parse(
            text,
            dayfirst=day_first,
            default=datetime(_NO_YEAR, 1, 1),  # noqa: DTZ001
            tzinfos={name: 3600 * hours for name, hours in _ZONES.items()},
        )
    if found.year == _NO_YEAR:
        raise ValueError("no year")
    if found.year > _LAST_SHORT_YEAR and str(found.year) not in text:
        return found.replace(year=found.year - 100)
    return found


def moment(value: str | datetime, now: datetime, zone: tzinfo | None = None) -> datetime:
    """A time that the owner gave. Words such as "last March" mean the start of that period."""
    if isinstance(value, str):
        text = value.strip()
        for period in periods(text[:MAX_DATE], now.date()):
            if period.relative and (period.start, period.end) == (0, len(text)):
                return datetime.combine(period.first, time(), zone).astimezone(zone)
    return timestamp(value, zone=zone)
