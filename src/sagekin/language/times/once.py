"""The one moment that English words name, such as "Friday at 4" or "in half an hour"."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

from sagekin.errors import UnclearError
from sagekin.language.times.clocks import (
    DAWN,
    PARTS_OF_DAY,
    USUAL,
    Clock,
    is_next_day,
    take_clocks,
    take_parts,
)
from sagekin.language.times.days import in_full, spell_numeric_dates, take_days
from sagekin.language.times.durations import DURATION, Duration
from sagekin.language.times.periods import spell
from sagekin.language.times.phrases import Phrase, UnreadableTimeError

# Hours ahead of UTC.
_ZONES: dict[str, float] = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "wat": 1}
_ZONES |= {"cet": 1, "cest": 2, "eet": 2, "eest": 3, "sast": 2, "cat": 2, "eat": 3, "msk": 3}
_ZONES |= {"pkt": 5, "npt": 5.75, "ict": 7, "wib": 7, "sgt": 8, "hkt": 8, "pht": 8, "awst": 8}
_ZONES |= {"jst": 9, "kst": 9, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12}
_ZONES |= {"nzdt": 13, "brt": -3, "art": -3, "adt": -3, "nst": -3.5, "ndt": -2.5, "edt": -4}
_ZONES |= {"est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "akdt": -8}
_ZONES |= {"akst": -9, "hst": -10}
_SHARED_ZONES = {"cst": "America/Chicago or Asia/Shanghai", "ist": "Asia/Kolkata or Europe/Dublin"}
_SHARED_ZONES |= {"ast": "America/Halifax or Asia/Riyadh", "gst": "Asia/Dubai or Pacific/Guam"}
_SPAN = (
    rf"(?P<lead>\b(?:in|after|within) |\+)?(?<!at )(?P<length>{DURATION})"
    r"(?:'? time\b)?(?: (?P<way>from now|later|ago|from|after|before|on)\b)?"
)


def moment_in(phrase: Phrase, now: datetime) -> datetime:
    """The next moment that fits. `now` is in the zone that the words are meant in."""
    if phrase.words in {"now", "right now"}:
        return now
    if re.fullmatch(r"\d{10}(?:\d{3})?", phrase.words):
        return to_come(datetime.fromtimestamp(int(phrase.words[:10]), now.tzinfo), now)
    if (ahead := re.match(rf"({DURATION}) before (?=.*\d)", phrase.words)) and (
        length := Duration.of(ahead[1])
    ).seconds:
        phrase.words = phrase.words[ahead.end() :]
        return to_come((-length).after(moment_in(phrase, now)), now)
    now = now.astimezone(_take_offset(phrase) or now.tzinfo)
    tonight = phrase.has(r"\btonight\b")
    phrase.words = re.sub(r"\btonight\b", "today evening", phrase.words)
    phrase.words = re.sub(
        rf"^(?:on )?(?:the )?({'|'.join(PARTS_OF_DAY)}) (before|after) (.+)",
        r"day \2 \3 \1",
        phrase.words,
    )
    phrase.words = re.sub(
        r"^(?:the )?day (before|after) (?!yester|tomorrow|\d\d?:)", r"1 day \1 ", phrase.words
    )
    phrase.words = re.sub(r"\blast night\b", "yesterday night", phrase.words)
    phrase.words = re.sub(rf"\bthis (?={'|'.join(PARTS_OF_DAY)})", "today ", phrase.words)
    phrase.words = re.sub(r"\btoday(?=.*\btoday\b)|(?<=:\d\d:\d\d)\.\d+", "", phrase.words)
    spell_numeric_dates(phrase)
    # A duration such as "1.5 hours" is not a time of day, but "10 minutes to 6" is.
    span = phrase.take(rf"{_SPAN}(?! (?:past|to|till?)\b)(?! (?:\d\d?(?:[:ap]|$)|noon|mid))")
    span = span or phrase.take(rf"(?=in ){_SPAN}")
    clocks, parts = take_clocks(phrase, marked=True), take_parts(phrase)
    days, exact = _take_days_with(span, phrase, now)
    clocks += take_clocks(phrase)
    phrase.finish()
    if len(clocks) > 1 or len(set(parts) - ({"night"} if tonight else set())) > 1:
        raise UnclearError("That names more than one time of day, so which do you mean?")
    clock, part = next(iter(clocks), None), next(iter(parts), None)
    if exact:
        if clock and clock.likely(part) != exact.time().replace(second=0):
            raise UnclearError(f"Do you mean {exact:%H:%M} or {clock.likely(part):%H:%M}?")
        return to_come(exact, now)
    if span and not (clock or part) and span["way"] in {None, "from now", "later"}:
        return to_come(on(days[0], now.time(), now), now)
    if not (days or clock or part):
        raise UnreadableTimeError(phrase.written)
    choices = _choices(days, clock, part, now)
    if tonight and not clock:
        choices.append(on(now.date(), time(PARTS_OF_DAY["night"]), now))
    if due := next((each for each in choices if each.timestamp() > now.timestamp()), None):
        return due
    if days[-1] == now.date() and not clock:
        raise UnclearError(f"It is already {now:%H:%M}, so at what time do you mean?")
    raise _passed(choices[0], now)


def counts_from_elsewhere(when: str, message: str) -> bool:
    """Whether `when` is only a length of time, which the message counts from some event."""
    if not (length := re.fullmatch(rf"(?:in )?({DURATION})", Phrase(when).words)):
        return False
    return Phrase(message).has(rf"(?<!\bin )(?<!\bfor )\b{re.escape(length[1])} (?:before|after)\b")


def day_in(phrase: Phrase, today: date) -> date:
    """The one day that is meant, which may have passed."""
    spell_numeric_dates(phrase)
    phrase.words = phrase.words.replace("tonight", "today")
    span = phrase.take(_SPAN)
    take_clocks(phrase, marked=True)
    take_parts(phrase)
    days, _ = _take_days_with(span, phrase, datetime.combine(today, time(), UTC))
    phrase.finish()
    if not days:
        raise UnclearError("Which day do you mean?")
    return days[0]


def on(day: date, at: time, now: datetime) -> datetime:
    """A time that spring skips moves on an hour. One that autumn repeats is the next to come."""
    first, second = (datetime.combine(day, at.replace(fold=n), now.tzinfo) for n in (0, 1))
    is_between = first.timestamp() <= now.timestamp() < second.timestamp()
    return (second if is_between else first).astimezone(UTC).astimezone(now.tzinfo)


def to_come(due: datetime, now: datetime) -> datetime:
    if due.timestamp() < now.timestamp():
        raise _passed(due, now)
    return due


def _passed(due: datetime, now: datetime) -> UnclearError:
    what = f"{due:%H:%M} today" if due.date() == now.date() else spell(due.date())
    return UnclearError(f"{what} has passed, so when do you mean?")


def _take_offset(phrase: Phrase) -> timezone | None:
    if shared := phrase.take(rf"\b({'|'.join(_SHARED_ZONES)})$"):
        choices = _SHARED_ZONES[shared[1]]
        raise UnclearError(f"Which time zone is {shared[1].upper()}, such as {choices}?")
    offset = r"([+-])(\d\d?)(?::?(\d\d))?$"
    if found := phrase.take(rf"(?:\b(?:utc|gmt) ?|(?<=:\d\d) ?(?:\.\d+)?|(?<=[ap]m) ){offset}"):
        ahead = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-ahead if found[1] == "-" else ahead)
    if found := phrase.take(rf"(?:(?<=\d)|\b)({'|'.join(_ZONES)})$"):
        return timezone(timedelta(hours=_ZONES[found[1]]))
    return None


def _take_days_with(
    span: re.Match[str] | None, phrase: Phrase, now: datetime
) -> tuple[list[date], datetime | None]:
    """The days that fit and, if the duration has hours, minutes or seconds, the very moment."""
    if not span:
        return take_days(phrase, now.date()), None
    length = Duration.of(span["length"])
    length = -length if span["way"] in {"ago", "before"} else length
    if span["way"] in {"from", "after", "before"} or (span["way"] == "on" and not span["lead"]):
        if length.seconds or not (days := take_days(phrase, now.date())):
            raise UnreadableTimeError(phrase.written)
        return [length.day_after(days[0])], None
    exact = length.after(now)
    days = take_days(phrase, now.date(), exact.date())
    if length.seconds and days != [exact.date()]:
        raise UnclearError(f"Do you mean {in_full(exact.date())} or {in_full(days[0])}?")
    return days, exact if length.seconds or length == Duration() else None


def _choices(
    days: list[date], clock: Clock | None, part: str | None, now: datetime
) -> list[datetime]:
    """Each moment that the words allow, the likeliest first."""
    today = now.date()
    at = clock.likely(part) if clock else time(PARTS_OF_DAY[part]) if part else USUAL
    may_be_evening = clock and clock.bare and DAWN < clock.hour < 12 and not part
    # Midnight ends the day that it is named with.
    overnight = is_next_day(part, at) or (clock and clock.ends_the_day)
    choices = []
    for day in days or [today, today + timedelta(1)]:
        if not (days and overnight) or days == [today]:
            choices.append(on(day, at, now))
        if days and overnight:
            choices.append(on(day + timedelta(1), at, now))
        if clock and may_be_evening and day == today and days in ([], [today]):
            choices.append(on(day, clock.at(clock.hour + 12), now))
    return choices
