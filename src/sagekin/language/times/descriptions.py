"""A timing in words, so that the owner can see what was understood."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from sagekin.language.times.days import in_full
from sagekin.language.times.durations import DAY, WEEK
from sagekin.language.times.names import DAY_NAMES, MONTHS, WEEKDAYS, ordinal
from sagekin.language.times.schedules import Timing

SOON = 3 * 3600
"""A time fewer seconds away than this is also given as a wait."""
_UNITS = {"week": WEEK, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
_RANKS = {"#1": "first", "#2": "second", "#3": "third", "#4": "fourth", "#5": "fifth", "l": "last"}
_NUMBERS = r"\d+(?:,\d+)*"


def described(timing: Timing, now: datetime) -> str:
    """Days and hours are those of the timing's own zone."""
    now = now.astimezone(ZoneInfo(timing.zone)).replace(microsecond=0)
    if not (due := timing.next_after(now)):
        return f'on the cron schedule "{timing.cron}", which has no more runs'
    day, at = in_full(due.date()), f"{due:%H:%M}"
    if timing.every:
        interval = re.sub(r"^1 (?=\w+$)", "", length_of(timing.every))
        return f"every {interval}, next on {day} at {at}"
    if timing.cron:
        repeat = _repeat(timing.cron) or f'on the cron schedule "{timing.cron}"'
        return f"{repeat}, next on {day}" + ("" if repeat.endswith(f"at {at}") else f" at {at}")
    wait = round(due.timestamp() - now.timestamp())
    rounded = wait if wait < 120 else round(wait / 60) * 60
    soon = f" (in {length_of(rounded)})" if 0 < wait < SOON else ""
    if due.date() == now.date():
        return f"today at {at}{soon}"
    if (due.date() - now.date()).days == 1:
        return f"tomorrow, {day}, at {at}{soon}"
    return f"on {day} at {at}"


def length_of(seconds: int) -> str:
    said = []
    for unit, size in _UNITS.items():
        if seconds >= size and not (unit == "week" and seconds % size):
            count, seconds = divmod(seconds, size)
            said.append(f"{count} {unit}{'s' * (count != 1)}")
    return " ".join(said)


def _repeat(cron: str) -> str | None:
    """None for a line that has no short wording."""
    if found := re.fullmatch(r"\*(?:/([1-6]|10|12|15|20|30))? \* \* \* \*", cron):
        return "every minute" if found[1] in {None, "1"} else f"every {found[1]} minutes"
    if re.fullmatch(r"\d+ \* \* \* \*", cron):
        return "every hour"
    found = re.fullmatch(rf"(\d+) ({_NUMBERS}) (\S+) (\S+) (\S+)", cron.lower())
    if not found or not (days := _days(found[3], found[4], found[5])):
        return None
    hours = sorted({int(hour) for hour in found[2].split(",")})
    return f"{days} at {_listed([f'{hour:02}:{int(found[1]):02}' for hour in hours])}"


def _days(dates: str, months: str, weekdays: str) -> str | None:
    if months != "*" and not re.fullmatch(_NUMBERS, months):
        return None
    names = [MONTHS[int(each) - 1] for each in re.findall(r"\d+", months)]
    within = f"every {_listed(names) if names else 'month'}"
    if weekdays == "*" and re.fullmatch(r"(?:\d+|l)(?:,(?:\d+|l))*", dates):
        if len(names) == 1 and dates.isdigit():
            return f"every year on {int(dates)} {names[0]}"
        said = ["last day" if each == "l" else ordinal(int(each)) for each in dates.split(",")]
        return f"on the {_listed(said)} of {within}"
    if dates != "*":
        return None
    for number, name in enumerate(WEEKDAYS, 1):
        weekdays = weekdays.replace(name, str(number))
    if ranked := re.fullmatch(r"(\d)(#[1-5]|l)", weekdays):
        return f"on the {_RANKS[ranked[2]]} {DAY_NAMES[int(ranked[1]) - 1]} of {within}"
    weekdays = "1-7" if weekdays == "*" else weekdays.replace("7-", "0-")
    if names or not re.fullmatch(r"\d(?:-\d)?(?:,\d(?:-\d)?)*", weekdays):
        return None
    spans = (range(int(each[0]), int(each[-1]) + 1) for each in weekdays.split(","))
    chosen = sorted({(number - 1) % 7 for span in spans for number in span})
    if len(chosen) == 7:
        return "every day"
    if chosen == [0, 1, 2, 3, 4]:
        return "every weekday"
    return f"every {_listed([DAY_NAMES[each] for each in chosen])}"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
