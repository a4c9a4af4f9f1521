"""Moving a reminder, by English words that name only what is to change."""

import re
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from sagekin.errors import InputError, UnclearError
from sagekin.language.times.clocks import take_clocks, take_parts
from sagekin.language.times.durations import DAY, DURATION, WEEK, Duration
from sagekin.language.times.names import MONTH, ORDINAL, WEEKDAY
from sagekin.language.times.once import day_in, on, to_come
from sagekin.language.times.phrases import MAX_WHEN, Phrase, UnreadableTimeError
from sagekin.language.times.repeats import times_of_day
from sagekin.language.times.schedules import Timing, is_repeating, timing

EVENING = 16
"""From this hour on, a reminder that is moved to "8" stays in the evening."""
_UNCHANGED = r"^(?:to|till?|until|for|by) |(?:\b(?:at|on) )?(?:the )?same (?:day|time)|\binstead"
_SHIFT = re.compile(rf"(?:in )?({DURATION})(?: later)?( earlier| sooner)?")
_WEEKDAYS = rf"(?:(?:{WEEKDAY}|weekdays?|weekends?|and|to)[ ,&-]*)+"
_RANKED = rf"(?:[1-5]{ORDINAL}|last) {WEEKDAY}"
_IN_ANY_MONTH = rf"(?:the )?(?:\d\d?{ORDINAL}|(?:{_RANKED}|end|last day) of (?:the )?month)"


def moved(when: str, old: Timing, due: datetime, now: datetime) -> Timing:
    """The new timing of a reminder that is next due at `due`."""
    zone = ZoneInfo(old.zone)
    due, now = due.astimezone(zone), now.astimezone(zone).replace(microsecond=0)
    words = Phrase(re.sub(_UNCHANGED, " ", when[:MAX_WHEN].lower())).words.strip(" ,")
    if not words:
        raise UnclearError("When should it be instead?")
    if is_repeating(words):
        return _repeated(words, zone, due, now)
    shift, (day, time) = _SHIFT.fullmatch(words), _split(words, now.date())
    if old.recurs:
        return _moved_series(day, time, old, due, now, is_shift=bool(shift))
    if shift:
        length = -Duration.of(shift[1]) if shift[2] else Duration.of(shift[1])
        try:
            first = length.after(max(due, now, key=datetime.timestamp))
        except (ValueError, OverflowError):
            raise UnreadableTimeError(when) from None
        return Timing(zone.key, first=to_come(first, now))
    if day:
        return timing(words if time or day == "tonight" else f"{day} at {_exactly(due)}", zone, now)
    if due.hour >= EVENING and re.fullmatch(r"(?:at )?(?:[1-9]|1[01])(?::\d\d)?", time):
        time += "pm"
    kept = due.date().isoformat() if due.date() >= now.date() else ""
    return timing(f"{kept} at {time.removeprefix('at ')}", zone, now)


def _split(words: str, today: date) -> tuple[str, str]:
    """Those that name the day, and those that name the time of day."""
    phrase = Phrase(words)
    take_clocks(phrase, marked=True)
    take_parts(phrase)
    day, time = phrase.words.split(), words.split()
    try:
        day_in(Phrase(phrase.words), today)
    except (InputError, ValueError, OverflowError):
        return "", words
    for word in day:
        if word in time:
            time.remove(word)
    return " ".join(day).removesuffix(" at").removeprefix("on "), " ".join(time)


def _repeated(words: str, zone: ZoneInfo, due: datetime, now: datetime) -> Timing:
    """It keeps its time of day, unless the words give one or count hours."""
    new, phrase = timing(words, zone, now), Phrase(words)
    has_time = take_clocks(phrase, marked=True) or take_parts(phrase)
    if has_time or re.search("hour|min|sec", words):
        return new
    weekday = f"on {due:%A}" if words in {"every week", "weekly"} else ""
    return timing(f"{words} {weekday} at {_exactly(due)}", zone, now)


def _moved_series(
    day: str, time: str, old: Timing, due: datetime, now: datetime, *, is_shift: bool
) -> Timing:
    one_run = UnclearError("That reminder repeats, so what should its schedule be from now on?")
    fields = (old.cron or "").split()
    has_one_time = len(fields) == 5 and fields[0].isdigit() and fields[1].isdigit()
    if is_shift or not (has_one_time or (old.every and not old.every % DAY)):
        raise one_run
    at = f"at {(time or _exactly(due)).removeprefix('at ')}"
    if day:
        if not (every := _interval_for(day, old)):
            raise one_run
        return timing(f"every {every} on {day} {at}", ZoneInfo(old.zone), now)
    phrase = Phrase(at)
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


def _exactly(due: datetime) -> str:
    """With am or pm where it is needed, because 10:30 alone may be read as the evening."""
    return f"{due:%H:%M}" + ("am" if due.hour in {10, 11} else "")
