"""From cron or English to the times that something is due."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from sagekin.errors import InputError, UnclearError
from sagekin.language.times.clocks import take_clocks
from sagekin.language.times.durations import DAY, DURATION, UNIT, WEEK, Duration
from sagekin.language.times.names import ORDINAL, WEEKDAY
from sagekin.language.times.once import day_in, moment_in
from sagekin.language.times.phrases import EXAMPLES, MAX_WHEN, Phrase, UnreadableTimeError
from sagekin.language.times.repeats import cron_line
from sagekin.record.identity.profile import zone_named

_MACROS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "midnight": "0 0 * * *"}
_MACROS |= {"weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}
_MACROS |= {"yearly": "0 0 1 1 *", "annually": "0 0 1 1 *"}
_ZONES = {"et": "America/New_York", "ct": "America/Chicago", "mt": "America/Denver"}
_ZONES |= {"pt": "America/Los_Angeles"}
_ZONE = re.compile(r"\s+(?:in )?([a-z]+/[a-z_/-]+|utc|[ecmp]t)\s*$", re.I | re.A)
_CRON = re.compile(r"(?:[\d*][\d*,/-]* ){2,3}[\d*l?][\w*,/?-]* [\w*,/-]+ [\w*,/#?-]+")
_RECURS = r"\b(?:every\w*|each|(?:hour|dai|night|week|month|year)ly|[a-z]+(?:day|end)s)\b"
_COUNTED = (
    rf"\b(?:every|each) (\d+){ORDINAL}? (\w*day|week|month|morning|afternoon|evening|night)"
    r"(?!.* month)"
)


@dataclass(frozen=True)
class Timing:
    """A cron line in `zone`, or `first` and then, unless it is once only, `every` seconds.

    A cron line that has a `first` too is not due before it.
    """

    zone: str
    cron: str | None = None
    first: datetime | None = None
    every: int | None = None

    @property
    def recurs(self) -> bool:
        return bool(self.cron or self.every)

    def next_after(self, after: datetime) -> datetime | None:
        zone = ZoneInfo(self.zone)
        if self.first and self.cron:
            after = max(after, self.first - timedelta(seconds=1), key=datetime.timestamp)
        elif self.first:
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
    """Words that are not all understood are refused, so that no condition is silently dropped.

    A time that has passed, or that has two readings, raises `UnclearError`.
    """
    if len(when) > MAX_WHEN:
        raise UnreadableTimeError(when)
    if named := _ZONE.search(when):
        when, zone = when[: named.start()], zone_named(_ZONES.get(named[1].lower(), named[1]))
    words, now = " ".join(when.lower().split()), now.astimezone(zone).replace(microsecond=0)
    if words.startswith("@") or words == "hourly" or _CRON.fullmatch(words):
        return _cron(_MACROS.get(words.removeprefix("@"), words), zone, now)
    phrase = Phrase(when)
    try:
        if phrase.has(_RECURS):
            return _repeating(phrase, zone, now)
        return Timing(zone.key, first=moment_in(phrase, now).astimezone(zone))
    except (ValueError, OverflowError):  # It lies beyond the ends of the calendar.
        raise UnreadableTimeError(when) from None


def is_readable(when: str) -> bool:
    """Whether all of it is understood. It may still have passed, or have two readings."""
    try:
        timing(when, ZoneInfo("UTC"), datetime(2000, 1, 1, tzinfo=UTC))
    except InputError as error:
        return isinstance(error, UnclearError)
    return True


def is_only_the_hour_of(part: str, when: str) -> bool:
    """As "nine in the evening" is of "Saturday at 9pm"."""
    for now in (datetime(2000, 1, day, tzinfo=UTC) for day in (3, 4)):
        try:
            own, whole = (
                timing(each, ZoneInfo("UTC"), now).next_after(now) for each in (part, when)
            )
        except InputError:
            return False
        if not (own and whole and own == datetime.combine(now, whole.timetz())):
            return False
    return True


def day_named(when: str, today: date) -> date:
    """The one day that is meant. With a year, it may have passed."""
    try:
        return day_in(Phrase(when[:MAX_WHEN]), today)
    except (ValueError, OverflowError):
        raise UnreadableTimeError(when) from None


def is_repeating(when: str) -> bool:
    return Phrase(when[:MAX_WHEN]).has(_RECURS)


def _repeating(phrase: Phrase, zone: ZoneInfo, now: datetime) -> Timing:
    phrase.words = re.sub(
        r"\bfrom (today|tonight|tomorrow|next \w+)(?: on)?$", r"starting \1", phrase.words
    )
    starting = phrase.take(r",? (?:starting|beginning)(?: from)? (?!of\b)(.+)")
    start = _start(starting[1], now) if starting else None
    words = phrase.words.strip().replace("hourly", "every hour")
    if words in {"every", "each"}:
        raise UnclearError("How often should it repeat?")
    if found := re.fullmatch(rf"(?:every|each) (?:({DURATION})|({UNIT}))", words):
        length = Duration.of(found[1] or f"1 {found[2]}")
        if length.seconds and not length.months:
            seconds = length.days * DAY + length.seconds
            return Timing(
                zone.key, first=(start or length.after(now)).astimezone(UTC), every=seconds
            )
    length = _take_interval(phrase)
    line = cron_line(phrase, now, start, length.months)
    calendar, every = _cron(line, zone, now), length.days * DAY
    after = now
    if start and start.date() > now.date():
        after = datetime.combine(start.date(), time(), zone) - timedelta(seconds=1)
    first = calendar.next_after(after)
    if not every:
        is_held_back = first != calendar.next_after(now)
        return replace(calendar, first=after + timedelta(seconds=1)) if is_held_back else calendar
    # Cron cannot count days, so these are kept as a first run and an interval.
    single = re.fullmatch(r"\d+ \d+ \* \* (\*|\w+)", line)
    if not single or (single[1] != "*" and every % WEEK):
        raise InputError(
            f"{phrase.written!r} is more than one run in each interval. Add a job for each."
        )
    return Timing(zone.key, first=first, every=every)


def _start(words: str, now: datetime) -> datetime | None:
    """None for today without a time, which holds nothing back."""
    try:
        return moment_in(Phrase(words), now)
    except UnclearError:
        today = now.date()
        if take_clocks(Phrase(words), marked=True) or day_in(Phrase(words), today) != today:
            raise
        return None


def _take_interval(phrase: Phrase) -> Duration:
    """The days or months between runs, where the words count them."""
    phrase.words = re.sub(rf"\bevery 2 (?={WEEKDAY})", "every 2 weeks ", phrase.words)
    phrase.words = re.sub(
        r"\bevery 2 (?=morning|afternoon|evening|night)", "every 2 days ", phrase.words
    )
    if found := phrase.take(r"\b(\d{1,3}) ?(?:days?|d|weeks?|wks?|w|months?)\b"):
        length = Duration.of(found[0])
        if length == Duration():
            raise UnreadableTimeError(phrase.written)
        if length.months and 12 % length.months:
            raise InputError("A schedule can repeat every 1, 2, 3, 4, 6 or 12 months.")
        return length
    if found := re.search(_COUNTED, phrase.words):
        count, unit = found.groups()
        if re.fullmatch(WEEKDAY, unit):
            raise UnclearError(f"Do you mean every {count} weeks, or once a month?")
        raise UnclearError(f"Do you mean every {count} {unit}s, or once a month?")
    return Duration()


def _cron(line: str, zone: ZoneInfo, now: datetime) -> Timing:
    try:
        if (found := Timing(zone.key, cron=line)).next_after(now):
            return found
    except CronSimError as error:
        raise InputError(f"{line!r} is not valid cron: {error}. Give a time {EXAMPLES}.") from None
    raise InputError(f"{line!r} never comes round.")
