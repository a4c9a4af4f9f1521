"""iCalendar files: each occurrence of an event as a row, and each to-do as a task."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice, takewhile
from typing import Any

from dateutil.rrule import rrulestr

from sagekin.errors import InputError
from sagekin.language.excerpts import pieces
from sagekin.language.times.periods import spell
from sagekin.memory.day import CALENDAR_THREAD, END, EVENT, PLACE, START
from sagekin.memory.importers.pages import Page
from sagekin.memory.importers.prose import MAX_PARAGRAPH
from sagekin.memory.importers.protocol import Entry, Skipped, Source

MAX_BYTES = 100_000_000
REACH = timedelta(400)
"""An event that recurs is written out this far back and this far ahead."""
MOST_OCCURRENCES, MOST_TRIED, GUESTS_NAMED = 1000, 50_000, 8
LEAP = 7600
"""dateutil seeks a day that never comes, such as 30 February, until the year 9999. The calendar
repeats every 400 years, so rules are worked out this many years on, where that end is near."""
_READ = {"VEVENT", "VTODO", "VJOURNAL"}
_HTML = re.compile(r"</(?:a|b|i|u|p|li|span|div|html-blob)>|<br ?/?>", re.I)
_MALFORMED = (ValueError, TypeError, AttributeError, KeyError, OverflowError, IndexError)


class Calendar:
    name = "calendars"
    supersedes = dated_from_today = True

    def recognises(self, source: Source) -> bool:
        is_one = source.start.lstrip()[:15].upper() == "BEGIN:VCALENDAR"
        return (is_one or source.suffix == ".ics") and source.check_size(MAX_BYTES)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        import icalendar

        try:
            text = source.content_lines(MAX_BYTES).strip()
            calendars = icalendar.Calendar.from_ical(text.encode(), multiple=True)
        except (*_MALFORMED, RecursionError, OSError) as error:
            raise InputError(f"the calendar is damaged ({str(error)[:200]})") from None
        if not calendars:
            raise InputError("the calendar is cut short, or is not one")
        items = [i for each in calendars for i in each.walk() if i.name in _READ]
        moved = defaultdict[str, list[Any]](list)
        for item in items:
            moved[str(item.get("UID"))] += _listed(item.get("RECURRENCE-ID"))
        for number, item in enumerate(items, 1):
            try:
                if str(item.get("STATUS")).upper() != "CANCELLED":
                    is_an_event = item.name == "VEVENT"
                    yield from list(
                        _event(source, item, moved) if is_an_event else _memo(source, item)
                    )
            except _MALFORMED as error:
                yield source.skip(f"event {number}", f"it is malformed ({str(error)[:200]})")


def _memo(source: Source, item: Any) -> Iterator[Entry]:
    """A to-do, or an entry in a journal."""
    title, zone = _line(item, "SUMMARY"), source.settings.zone
    when = {n: _aware(item[n].dt, zone).astimezone(zone) for n in ("DUE", "DTSTART") if n in item}
    if item.name == "VJOURNAL":
        yield from _passages(_description(item) or title, title, when.get("DTSTART"))
        return
    is_done = str(item.get("STATUS")).upper() == "COMPLETED" or "COMPLETED" in item
    due = f" [due:: {when['DUE']:%Y-%m-%d}]" if "DUE" in when else ""
    yield Entry(f"- [{'x' if is_done else ' '}] {title}{due}", thread="")
    yield from _passages(_description(item), title, None)


def _passages(text: str, title: str, when: datetime | None) -> Iterator[Entry]:
    for piece in filter(None, map(str.strip, pieces(text, MAX_PARAGRAPH))):
        yield Entry(piece, title=title or None, time=when)


def _event(source: Source, item: Any, moved: dict[str, list[Any]]) -> Iterator[Entry]:
    first, zone = item["DTSTART"].dt, source.settings.zone
    is_all_day, lasting = not isinstance(first, datetime), _lasting(item, zone)
    title, place = _line(item, "SUMMARY") or "Event", _line(item, "LOCATION")
    guests = [e.params.get("CN") or e.split(":")[-1] for e in _listed(item.get("ATTENDEE"))]
    source.doubts.update(dict.fromkeys(_doubts(item)))
    others = f", with {', '.join(guests[:GUESTS_NAMED])}" * bool(guests)
    replaced = () if "RECURRENCE-ID" in item else moved[str(item.get("UID"))]
    starts = _starts(source, item, _aware(first, zone), replaced)
    for start in starts:
        # A day that lasts is counted on the calendar, and anything else on the owner's clock.
        end = start + max(lasting - timedelta(is_all_day), timedelta())
        start, end = (start, end) if is_all_day else (start.astimezone(zone), end.astimezone(zone))
        form = "%Y-%m-%d" if is_all_day else "%Y-%m-%d %H:%M"
        fields = (EVENT, title), (START, f"{start:{form}}"), (END, f"{end:{form}}"), (PLACE, place)
        text = f"{title}: {_when(start, end, is_all_day)}{f', at {place}' * bool(place)}{others}"
        yield Entry(
            text,
            title=source.path.stem,
            time=start,
            thread=CALENDAR_THREAD,
            line=1,
            fields=fields,
            is_row=True,
        )
    if starts:
        yield from _passages(_description(item), title, _aware(first, zone).astimezone(zone))


def _doubts(item: Any) -> Iterator[str]:
    start = item["DTSTART"]
    if (name := start.params.get("TZID")) and not getattr(start.dt, "tzinfo", True):
        yield f"the zone {name[:80]!r} is not known, so its times are taken to be in your own"
    if any("RANGE" in each.params for each in _listed(item.get("RECURRENCE-ID"))):
        yield "a series was changed from one day on, but only that day is shown as changed"


def _lasting(item: Any, zone: tzinfo | None) -> timedelta:
    """Thunderbird gives a moved event both an end and a length of nothing. The end is right."""
    start: date = item["DTSTART"].dt
    end: date = item["DTEND"].dt if "DTEND" in item else item.end
    if isinstance(start, datetime) or isinstance(end, datetime):
        start, end = _aware(start, zone), _aware(end, zone)
    return end - start


def _description(item: Any) -> str:
    """Google writes it as HTML, with the lines of plain text still in it."""
    text = str(item.get("DESCRIPTION") or "")
    if _HTML.search(text):
        page = Page(text.replace("\n", "<br>"))
        for link in page.tree.css("a[href^=http]"):
            if not link.text().startswith(("http", "www.")):
                link.insert_after(f" ({link.attributes['href']})")
        text = "".join(page.lines())
    return text.strip()


def _when(start: datetime, end: datetime, is_all_day: bool) -> str:
    day, last = (f"{each:%A} {spell(each)}" for each in (start, end))
    if is_all_day:
        return f"{day}, all day" if day == last else f"{day} to {last}"
    until = f" to {f'{last}, ' * (last != day)}{end:%H:%M}" * (end > start)
    return f"{day}, {start:%H:%M}{until}"


def _starts(source: Source, item: Any, first: datetime, replaced: Sequence[Any]) -> list[datetime]:
    """Rules are followed on the event's own clock, so that 9:00 stays 9:00 in summer."""
    zone = (
        first.tzinfo
        if isinstance(item["DTSTART"].dt, datetime) and item["DTSTART"].dt.tzinfo
        else source.settings.zone
    )

    def own(when: Any) -> datetime:
        when = when[0] if isinstance(when, tuple) else when  # A period.
        when = when if isinstance(when, datetime) else datetime.combine(when, first.time())
        return _aware(when, zone).astimezone(zone).replace(tzinfo=None)

    today = datetime.combine(source.settings.today, time())
    found = {
        own(item["DTSTART"].dt),
        *(own(e.dt) for it in _listed(item.get("RDATE")) for e in it.dts),
    }
    for rule in filter(None, _listed(item.get("RRULE"))):
        if rule["FREQ"][0] in {"SECONDLY", "MINUTELY", "HOURLY"}:
            source.doubts["an event recurs more often than daily, so only its first is kept"] = None
            continue
        last = min([max(today, own(item["DTSTART"].dt)) + REACH, *map(own, rule.get("UNTIL", ()))])
        words = re.sub(r"(?:UNTIL|X-[\w-]+)=[^;]*;?", "", rule.to_ical().decode()).strip(";")
        leap = LEAP - 400 * (last.year > 9999 - LEAP)
        leapt = rrulestr(words, dtstart=_years_on(own(item["DTSTART"].dt), leap))
        days = (_years_on(each, -leap) for each in islice(leapt, MOST_TRIED))
        due = list(takewhile(last.__ge__, days))
        last = due[-1] if due and "COUNT" in rule else last  # It may have run out long ago.
        near = (each for each in due if each >= min(today, last) - REACH)
        found.update(islice(near, MOST_OCCURRENCES))
    found -= {own(each.dt) for it in _listed(item.get("EXDATE")) for each in it.dts}
    found -= {own(each.dt) for each in replaced}
    return [_aware(each, zone) for each in sorted(found)]


def _years_on(when: datetime, years: int) -> datetime:
    return when.replace(year=when.year + years)


def _aware(when: date, zone: tzinfo | None) -> datetime:
    when = when if isinstance(when, datetime) else datetime.combine(when, time())
    return when if when.tzinfo else when.replace(tzinfo=zone) if zone else when.astimezone()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _line(item: Any, name: str) -> str:
    return " ".join(" ".join(map(str, _listed(item.get(name)))).split())[:MAX_PARAGRAPH]
