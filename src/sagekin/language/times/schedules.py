"""From cron or English to the times that something is due."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from sagekin.errors import InputError
from sagekin.language.times.names import ANY_WEEKDAY, ORDINAL, WEEKDAYS
from sagekin.record.identity.profile import zone_named

MAX_WHEN = 200
MORNING = time(9)
DAWN = 6
_EXAMPLES = 'such as "every weekday at 8:30", "every 2 hours", "tomorrow 9am" or "0 9 * * 1"'
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PARTS_OF_DAY = {"morning": 8, "noon": 12, "midday": 12, "afternoon": 15, "evening": 19}
_PARTS_OF_DAY |= {"night": 22, "nightly": 22, "midnight": 0}
_NUMBERS = {"other": 2, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_NUMBERS |= {"twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30}
_MACROS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "midnight": "0 0 * * *"}
_MACROS |= {"weekly": "0 0 * * 0", "monthly": "0 0 1 * *", "yearly": "0 0 1 1 *"}

_CRON = re.compile(r"(?:[\d*][\d*,/-]* ){2,3}[\d*l?][\w*,/?-]* [\w*,/-]+ [\w*,/#?-]+")
_RECURS = re.compile(r"\b(?:every\w*|each|(?:hour|dai|night|week|month|year)ly|\w+(?:day|end)s)\b")
_INTERVAL = re.compile(
    r"(?:every|each) (\d{1,6} ?|[a-z]+ )?(s(?:ec(?:ond)?)?|m(?:in(?:ute)?)?|h(?:(?:ou)?r)?)s?"
)
_LONG_INTERVAL = re.compile(r"\b(\d{1,3}|[a-z]+) (d(?=ay)|w(?=eek))(?:ay|eek)s?\b")
_COUNTED = re.compile(
    rf"\b(?:every|each) \d+{ORDINAL}? (?:\w*day|week|month|morning|afternoon|evening|night)"
    r"(?!.* month)"
)
_DAY = rf"({ANY_WEEKDAY})(?:[a-z]{{0,3}}days?|r?s?)\b"
_CLOCK = re.compile(r"\b(\d{1,2})(?:[:.h](\d\d))? ?(?:([ap])\.?m\b\.?|o'clock|\b)")
_FILLER = re.compile(r"\b(?:every(?:day)?|each|at|on|in|the|of|and|days?|daily|week(?:ly)?)\b|[,&]")


@dataclass(frozen=True)
class Timing:
    """A cron line in `zone`, or `first` and then, unless it is once only, `every` seconds."""

    zone: str
    cron: str | None = None
    first: datetime | None = None
    every: int | None = None

    @property
    def recurs(self) -> bool:
        return bool(self.cron or self.every)

    def next_after(self, after: datetime) -> datetime | None:
        zone = ZoneInfo(self.zone)
        if self.first:
            if not self.every:
                return self.first.astimezone(zone)
            # Whole days keep their hour on the wall through a clock change. Hours do not.
            basis = UTC if self.every % 86_400 else zone
            first, step = self.first.astimezone(basis), timedelta(seconds=self.every)
            steps = max(0, (after.astimezone(basis) - first) // step + 1)
            due = (first + steps * step).astimezone(zone)
            # In the hour that autumn repeats, a later time on the wall may have passed.
            return due if due.timestamp() > after.timestamp() else due + step
        times = CronSim(self.cron or "", after.astimezone(zone))
        return next((each for each in times if each.timestamp() > after.timestamp()), None)


def timing(when: str, zone: ZoneInfo, now: datetime) -> Timing:
    """Words that are not all understood are refused, so that no condition is silently dropped."""
    if len(when) > MAX_WHEN:
        raise _unreadable(when)
    if named := re.search(r"\s+(?:in )?([A-Za-z]+/[A-Za-z_/-]+|UTC|utc)\s*$", when):
        when, zone = when[: named.start()], zone_named(named[1])
    words, now = " ".join(when.lower().split()), now.astimezone(zone).replace(microsecond=0)
    if words.startswith("@") or words == "hourly" or _CRON.fullmatch(words):
        return _cron(_MACROS.get(words.removeprefix("@"), words), zone, now)
    if not _RECURS.search(words) or re.match(r"in \S+ days\b", words):
        return Timing(zone.key, first=_once(when, now))
    if found := _INTERVAL.fullmatch(
        words.replace("half an hour", "30m").replace("half hour", "30m")
    ):
        seconds = _count(found[1], when) * _UNITS[found[2][0]]
        return Timing(zone.key, first=now.astimezone(UTC) + timedelta(0, seconds), every=seconds)
    days = 0
    if (found := _LONG_INTERVAL.search(words)) and (found[1].isdigit() or found[1] in _NUMBERS):
        days, words = _count(found[1], when) * _UNITS[found[2]], words.replace(found[0], "")
    if _COUNTED.search(words):
        raise InputError(f'{when!r} is unclear. Write "every 2 days" or "monthly on the 2nd".')
    calendar = _cron(line := _as_cron(words, when), zone, now)
    weekday = r"\*" if days % _UNITS["w"] else r"(?:\*|\w+)"
    if days and not re.fullmatch(rf"\d+ \d+ \* \* {weekday}", line):
        raise InputError(f"{when!r} is more than one run in each interval. Add a job for each.")
    return Timing(zone.key, first=calendar.next_after(now), every=days) if days else calendar


def _count(word: str | None, when: str) -> int:
    word = (word or "1").strip()
    if count := int(word) if word.isdigit() else _NUMBERS.get(word):
        return count
    raise _unreadable(when)


def _unreadable(when: str) -> InputError:
    return InputError(f"{when[:MAX_WHEN]!r} is not a time {_EXAMPLES}.")


def _cron(line: str, zone: ZoneInfo, now: datetime) -> Timing:
    try:
        if (found := Timing(zone.key, cron=line)).next_after(now):
            return found
    except CronSimError as error:
        raise InputError(f"{line!r} is not valid cron: {error}. Give a time {_EXAMPLES}.") from None
    raise InputError(f"{line!r} never comes round.")


def _as_cron(words: str, when: str) -> str:
    def take(pattern: str | re.Pattern[str]) -> list[re.Match[str]]:
        nonlocal words
        found, words = list(re.finditer(pattern, words)), re.sub(pattern, " ", words)
        return found

    dates = [each[1] for each in take(rf"\b(\d\d?){ORDINAL}\b")]
    dates += ["1"] * len(take(r"\bfirst(?= (?:day|of)\b)")) + ["L"] * len(take(r"\blast day\b"))
    if not dates and re.search(r"\bmonth", words):
        dates = ["1"]
    take(r"\bmonth(?:ly)?\b")
    days = [f"{a[1]}-{a[2]}".replace("-sun", "-7") for a in take(rf"{_DAY} ?(?:-|to) ?{_DAY}")]
    days += ["1-5"] * len(take(r"\b(?:week|work|working )days?\b"))
    days += ["0,6"] * len(take(r"\bweekends?\b")) + [each[1] for each in take(rf"\b{_DAY}")]
    if not days and re.search(r"\bweek", words):
        days = [WEEKDAYS[0]]
    take(r"\b12(?::00)?(?= (?:noon|midday|midnight))")
    parts = [_PARTS_OF_DAY[each[1]] for each in take(rf"\b({'|'.join(_PARTS_OF_DAY)})s?\b")]
    clocks = _times_of_day(take(_CLOCK), parts, when)
    if (dates or days) and any(_is_next_day(part, hour) for part in parts for hour, _ in clocks):
        raise InputError(f'{when!r} could mean either day. Write it as "every Saturday at 1:00".')
    if _FILLER.sub("", words).strip() or (dates and days):
        raise _unreadable(when)
    if len({minute for _, minute in clocks}) > 1:
        raise InputError("The times of one schedule must share their minute. Add one for each.")
    fields = ([str(clocks[0][1])], [str(hour) for hour, _ in clocks], dates, ["*"], days)
    return " ".join(",".join(field) or "*" for field in fields)


def _times_of_day(found: list[re.Match[str]], parts: list[int], when: str) -> list[tuple[int, int]]:
    """One time serves each part of the day, one part serves each time, or they pair off."""
    exact = [(hour, 0) for hour in parts if hour in {0, 12}]
    parts = [hour for hour in parts if hour not in {0, 12}]
    if not found:
        if 0 in dict(exact):  # "Every night at midnight" is one time.
            parts = [hour for hour in parts if hour != _PARTS_OF_DAY["night"]]
        return [(hour, 0) for hour in parts] + exact or [(MORNING.hour, 0)]
    parts = parts or [MORNING.hour]
    pairs = zip(found, parts, strict=True) if len(found) == len(parts) else product(found, parts)
    clocks = [_on_the_clock(each, part, when) for each, part in pairs]
    if len(set(clocks)) != max(len(found), len(parts)):
        raise InputError(f'{when!r} is unclear. Write its times as "8:00 and 20:00".')
    return clocks + exact


def _on_the_clock(found: re.Match[str], part: int, when: str) -> tuple[int, int]:
    hour, minute = int(found[1]), int(found[2] or 0)
    if hour > (12 if found[3] else 23) or minute > 59:
        raise _unreadable(when)
    if found[3]:
        return hour % 12 + (12 if found[3] == "p" else 0), minute
    if part <= 12 or hour > 12:
        return hour, minute
    # "Every evening at 7" is 19:00, but "every night at 2" is 02:00, and "at 12" midnight.
    earliest = {_PARTS_OF_DAY["evening"]: 4, _PARTS_OF_DAY["night"]: DAWN}.get(part, 0)
    return hour % 12 + (12 if hour % 12 >= earliest else 0), minute


def _is_next_day(part: int, hour: int) -> bool:
    """Friday night at 1 is on Saturday."""
    return part >= _PARTS_OF_DAY["evening"] and hour < DAWN


def _once(when: str, now: datetime) -> datetime:
    """The next such time. A day with no hour means its morning."""
    import dateparser

    if re.search(r"\b(0?[1-9]|1[0-2])[/.](?!0?\1\b)(0?[1-9]|1[0-2])[/.]\d{2,4}\b", when):
        raise InputError(f"{when!r} could be day or month first. Write it as 2027-03-01.")
    words = [word for word in when.lower().split() if word not in {"next", "this"}]
    spoken = when if when.lower().endswith(("week", "month", "year")) else " ".join(words)
    spoken = re.sub(r"\bat (\d\d?)$", r"at \1:00", spoken.replace("tonight", "today evening"))
    overnight = False
    if part := re.search(r"\b(?:in the |at )?(morning|afternoon|evening|night)\b", spoken):
        day, usual = spoken.replace(part[0], "").replace("midnight", "12"), _PARTS_OF_DAY[part[1]]
        clock = re.search(rf"\bat {_CLOCK.pattern}", day)
        hour, minute = _on_the_clock(clock, usual, when) if clock else (usual, 0)
        day = (day.replace(clock[0], " ") if clock else day).strip()
        if re.search(r"\bat\b", day):
            raise _unreadable(when)
        is_under_way = day == "today" and now.time() < time(hour, minute)
        overnight = bool(day) and _is_next_day(usual, hour) and not is_under_way
        spoken = f"{day} {hour}:{minute:02}"
    settings = {"PREFER_DATES_FROM": "future", "RELATIVE_BASE": now.replace(tzinfo=None)}
    due = dateparser.parse(spoken, languages=["en"], settings=settings | {"TIMEZONE": "UTC"})
    if due is None:
        raise _unreadable(when)
    if due.time() == time() and not re.search(r":|am|midnight|\bin\b", spoken.lower()):
        due = datetime.combine(due.date(), MORNING)
    due = due if due.tzinfo else due.replace(tzinfo=now.tzinfo)
    if overnight:
        due += timedelta(days=1)
    if re.fullmatch(r"in .*(?:second|minute|hour|\d ?[smh]|min|sec)s?", spoken):
        due = now.astimezone(UTC) + (due - now)  # An hour is an hour, across a clock change too.
    if due < now - timedelta(minutes=1):
        raise InputError(f"{when!r} is {due:%Y-%m-%d %H:%M}, which has passed.")
    return due
