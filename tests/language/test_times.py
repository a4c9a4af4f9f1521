"""When something is due, from English words."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sagekin.errors import InputError, UnclearError
from sagekin.language.times.descriptions import described
from sagekin.language.times.moves import moved
from sagekin.language.times.schedules import day_named, timing

BERLIN = ZoneInfo("Europe/Berlin")
TUESDAY = datetime(2026, 12, 29, 14, tzinfo=BERLIN)


def table(text):
    return [tuple(cell.strip() for cell in row.split("|")) for row in text.strip().splitlines()]


def runs(times, now=TUESDAY):
    first = times.next_after(now)
    due = [first, times.next_after(first)] if times.recurs else [first]
    return ", ".join(f"{each.astimezone(BERLIN):%y-%m-%d %H:%M}" for each in due)


ENGLISH = """
on the 3rd | 27-01-03 09:00
the third | 27-01-03 09:00
on the twenty-first at 5 | 27-01-21 17:00
on the 15th at 9am | 27-01-15 09:00
on the 29th at 9am | 27-01-29 09:00
on the 29th at 9pm | 26-12-29 21:00
tomorrow | 26-12-30 09:00
tomorrow at 9.30 | 26-12-30 09:30
tmrw 9.30 | 26-12-30 09:30
tomorrow at nine thirty | 26-12-30 09:30
tomorrow at 0430 | 26-12-30 04:30
tomorrow at 6 in the morning | 26-12-30 06:00
tomorrow 7 o'clock | 26-12-30 07:00
tomorrow 9 PM | 26-12-30 21:00
tomorrow 18h | 26-12-30 18:00
the day after tomorrow at 5 p.m. | 26-12-31 17:00
Friday at 4 | 27-01-01 16:00
Friday at 04:00 | 27-01-01 04:00
Sunday 8 | 27-01-03 08:00
Tuesday at 4 | 26-12-29 16:00
Tuesday at 9 | 27-01-05 09:00
next Tuesday at 4 | 27-01-05 16:00
Friday next week | 27-01-08 09:00
Friday at midnight | 27-01-02 00:00
at 9 | 26-12-29 21:00
today at 9 | 26-12-29 21:00
at 1 | 26-12-30 13:00
at 12 | 26-12-30 12:00
09:00 | 26-12-30 09:00
in half an hour | 26-12-29 14:30
in an hour and a half | 26-12-29 15:30
in two and a half hours | 26-12-29 16:30
in a quarter of an hour | 26-12-29 14:15
in a couple of minutes | 26-12-29 14:02
in twenty-five minutes | 26-12-29 14:25
in 90 secs | 26-12-29 14:01
in 1h30 | 26-12-29 15:30
in 1 hour and 5 minutes | 26-12-29 15:05
in 3 days | 27-01-01 14:00
in 3 days at 5pm | 27-01-01 17:00
in 3 days 5pm | 27-01-01 17:00
in 2 months | 27-02-28 14:00
in 2 weeks on Friday | 27-01-15 09:00
a week from tomorrow | 27-01-06 09:00
a week on Friday | 27-01-08 09:00
2 days before 3 March | 27-03-01 09:00
quarter to eight | 26-12-29 19:45
tomorrow at a quarter to one | 26-12-30 12:45
half past six | 26-12-29 18:30
ten past five | 26-12-29 17:10
ten to midnight | 26-12-29 23:50
tonight | 26-12-29 19:00
tonight at ten | 26-12-29 22:00
this afternoon | 26-12-29 15:00
this weekend | 27-01-02 09:00
next week | 27-01-04 09:00
next month | 27-01-01 09:00
the 15th of next month | 27-01-15 09:00
end of the week | 27-01-01 09:00
end of the month | 26-12-31 09:00
end of February | 27-02-28 09:00
end of the year | 26-12-31 09:00
last Friday of the month | 27-01-29 09:00
the second Sunday in May | 27-05-09 09:00
3 March | 27-03-03 09:00
March 3 at 4 | 27-03-03 16:00
Wednesday, March 3rd, 2027 at 6:15pm | 27-03-03 18:15
29 February | 28-02-29 09:00
1 Mar 27 | 27-03-01 09:00
25/03/2027 10:00 | 27-03-25 10:00
3/25/27 | 27-03-25 09:00
25.3. | 27-03-25 09:00
noon tomorrow | 26-12-30 12:00
2027-03-01T04:00:00Z | 27-03-01 05:00
2027-03-01 09:00 -05:00 | 27-03-01 15:00
tomorrow 9am PST | 26-12-30 18:00
9am ET | 26-12-29 15:00
1800000000 | 27-01-15 09:00
every other Friday at 9 | 27-01-01 09:00, 27-01-15 09:00
fortnightly on Monday | 27-01-04 09:00, 27-01-18 09:00
every year on March 3 | 27-03-03 09:00, 28-03-03 09:00
every 3 March at 4 | 27-03-03 16:00, 28-03-03 16:00
first Monday of every month | 27-01-04 09:00, 27-02-01 09:00
every second Tuesday of the month | 27-01-12 09:00, 27-02-09 09:00
last Sunday of each month at 17:00 | 27-01-31 17:00, 27-02-28 17:00
end of every month | 26-12-31 09:00, 27-01-31 09:00
every month on the 1st and 15th | 27-01-01 09:00, 27-01-15 09:00
every 3 months on the 15th | 27-01-15 09:00, 27-04-15 09:00
every Friday at 4 | 27-01-01 16:00, 27-01-08 16:00
every weekday at 6:30 | 26-12-30 06:30, 26-12-31 06:30
every day at 2:30 | 26-12-30 02:30, 26-12-31 02:30
every day at 9 and 6 | 26-12-29 18:00, 26-12-30 09:00
every day at quarter to eight | 26-12-30 07:45, 26-12-31 07:45
every day at 8pm starting tomorrow | 26-12-30 20:00, 26-12-31 20:00
every hour and a half | 26-12-29 15:30, 26-12-29 17:00
every evening at 07:00 | 26-12-29 19:00, 26-12-30 19:00
every day at 8 starting today | 26-12-30 08:00, 26-12-31 08:00
every half hour | 26-12-29 14:30, 26-12-29 15:00
15 min before 4:20 | 26-12-29 16:05
new year's day at noon | 27-01-01 12:00
every day at 21:00 from tomorrow | 26-12-30 21:00, 26-12-31 21:00
every weekday at 8:15 starting Friday | 27-01-01 08:15, 27-01-04 08:15
every other hour | 26-12-29 16:00, 26-12-29 18:00
"""


@pytest.mark.parametrize(("when", "due"), table(ENGLISH))
def test_ordinary_english_is_understood(when, due):
    assert runs(timing(when, BERLIN, TUESDAY)) == due


QUESTIONS = """
today at 9am | 09:00 today has passed
this morning | already 14:00
today | already 14:00
29 December at 9am | has passed
yesterday | 28 December 2026 has passed
last Friday | has passed
2 hours ago | has passed
3 March 2020 | has passed
03/04/2027 | 3 April or 4 March
31 February | February has no 31st
Friday 3 March | is a Wednesday
tomorrow 3 March | 30 December 2026 or Wednesday 3 March
Monday Thursday | every week
tomorrow at 9 at 11 | more than one time
in 20 minutes at 6pm | 14:20 or 18:00
9am IST | time zone
every second Friday | every 2 weeks, or once a month
every Friday night at 1 | after midnight
"""


@pytest.mark.parametrize(("when", "cause"), table(QUESTIONS))
def test_a_time_that_has_passed_or_has_two_readings_is_one_question(when, cause):
    with pytest.raises(UnclearError, match=rf"^[^.?]*{cause}[^.?]*\?$"):
        timing(when, BERLIN, TUESDAY)


@pytest.mark.parametrize(
    "when",
    [
        *("tomorrow unless it rains", "Friday after lunch", "at 25", "in 99999999 years", "at"),
        *("every", "every 2 hours on Monday", "in a few days", "13/13/2027", "every 3 Fridays"),
    ],
)
def test_words_that_are_not_understood_are_refused(when):
    with pytest.raises(InputError):
        timing(when, BERLIN, TUESDAY)


@pytest.mark.parametrize(
    ("now", "when", "due"),
    table("""
2027-03-27T14:00+01:00 | in 24 hours | 2027-03-28T15:00+02:00
2027-03-27T14:00+01:00 | in 1 day | 2027-03-28T14:00+02:00
2027-03-27T14:00+01:00 | tomorrow at 02:30 | 2027-03-28T03:30+02:00
2027-10-31T02:10+01:00 | in 5 minutes | 2027-10-31T02:15+01:00
2027-10-31T02:40+02:00 | at 02:30 | 2027-10-31T02:30+01:00
2027-01-31T14:00+01:00 | on the 30th | 2027-03-30T09:00+02:00
2027-01-02T14:00+01:00 | this weekend | 2027-01-03T09:00+01:00
2027-01-02T14:00+01:00 | next weekend | 2027-01-09T09:00+01:00
2027-01-03T14:00+01:00 | next weekend | 2027-01-09T09:00+01:00
2027-01-02T20:00+01:00 | tonight | 2027-01-02T22:00+01:00
2027-01-02T06:00+01:00 | at 9 | 2027-01-02T09:00+01:00
2027-01-02T22:00+01:00 | at 9 | 2027-01-03T09:00+01:00
"""),
)
def test_the_present_moment_decides_what_is_meant(now, when, due):
    first = timing(when, BERLIN, datetime.fromisoformat(now)).first
    assert first.isoformat(timespec="minutes") == due


MOVES = """
Friday at 4 | 18:00 | 27-01-01 18:00
Friday at 4 | 8 | 27-01-01 20:00
Friday at 4 | tomorrow | 26-12-30 16:00
Friday at 4 | to Saturday, same time | 27-01-02 16:00
Friday at 4 | tonight | 26-12-29 19:00
Friday at 4 | tomorrow morning | 26-12-30 08:00
Friday at 04:00 | the 3rd | 27-01-03 04:00
Friday at 4 | monday at 9 | 27-01-04 09:00
Friday at 4 | 6 July at 6 | 27-07-06 18:00
Friday at 4 | by an hour | 27-01-01 17:00
Friday at 4 | half an hour earlier | 27-01-01 15:30
Friday at 4 | 1 week later | 27-01-08 16:00
Friday at 4 | in 2 days at 8 | 26-12-31 08:00
Friday at 4 | every week | 27-01-01 16:00, 27-01-08 16:00
every weekday at 8:30 | 7:15 | 26-12-30 07:15, 26-12-31 07:15
every day at 8:30 | evening | 26-12-29 19:00, 26-12-30 19:00
every Monday at 8 | thursday | 26-12-31 08:00, 27-01-07 08:00
every Monday at 8 | every day | 26-12-30 08:00, 26-12-31 08:00
every other Friday at 9 | at 4 | 27-01-01 16:00, 27-01-15 16:00
every other Friday at 9 | saturday | 27-01-02 09:00, 27-01-16 09:00
monthly on the 3rd at 10 | the 5th | 27-01-05 10:00, 27-02-05 10:00
every year on 3 March | 4 April | 27-04-04 09:00, 28-04-04 09:00
"""


def move(when, to):
    old = timing(when, BERLIN, TUESDAY)
    return moved(to, old, old.next_after(TUESDAY), TUESDAY)


@pytest.mark.parametrize(("when", "to", "due"), table(MOVES))
def test_a_moved_reminder_keeps_what_was_not_changed(when, to, due):
    assert runs(move(when, to)) == due


@pytest.mark.parametrize(
    ("when", "to"),
    table("""
every day at 8 | in 1 hour
every day at 8 | friday
every Monday at 8 | tomorrow
every day at 8 and 20 | at 9
every 2 hours | at 9
today at 4 | 9am
today at 4 | 3 hours earlier
tomorrow at 10:30 | today
tomorrow | the same day
"""),
)
def test_a_move_that_cannot_be_made_is_a_question(when, to):
    with pytest.raises(UnclearError, match=r"\?$"):
        move(when, to)


@pytest.mark.parametrize(("to", "due"), [("10 mins", "26-12-29 14:10"), ("4", "26-12-29 16:00")])
def test_a_reminder_that_has_gone_off_is_snoozed_from_now(to, due):
    old = timing("in 1 hour", BERLIN, TUESDAY - timedelta(days=2))
    assert runs(moved(to, old, old.first, TUESDAY)) == due


@pytest.mark.parametrize(
    ("when", "day"),
    table("""
3 March | 2027-03-03
March 3 1999 | 1999-03-03
4 July 1776 | 1776-07-04
29 December | 2026-12-29
friday at 4 | 2027-01-01
yesterday | 2026-12-28
in 100 days | 2027-04-08
2 weeks ago | 2026-12-15
"""),
)
def test_a_day_is_named(when, day):
    assert day_named(when, TUESDAY.date()) == date.fromisoformat(day)


def test_naming_no_day_is_a_question():
    with pytest.raises(UnclearError):
        day_named("at 4", TUESDAY.date())


SAID_BACK = """
tomorrow at 6 | tomorrow, Wednesday 30 December 2026, at 18:00
in 20 minutes | today at 14:20 (in 20 minutes)
tonight | today at 19:00
3 March | on Wednesday 3 March 2027 at 09:00
every weekday at 8:30 | every weekday at 08:30, next on Wednesday 30 December 2026
every other Friday | every 2 weeks, next on Friday 1 January 2027 at 09:00
every 90 minutes | every 1 hour 30 minutes, next on Tuesday 29 December 2026 at 15:30
hourly | every hour, next on Tuesday 29 December 2026 at 15:00
every weekend | every Saturday and Sunday at 09:00, next on Saturday 2 January 2027
every 3 March | every year on 3 March at 09:00, next on Wednesday 3 March 2027
0 9 * * 5L | on the last Friday of every month at 09:00, next on Friday 29 January 2027
0 9 L * * | on the last day of every month at 09:00, next on Thursday 31 December 2026
0 9-17 * * * | on the cron schedule "0 9-17 * * *", next on Tuesday 29 December 2026 at 15:00
"""


@pytest.mark.parametrize(("when", "said"), table(SAID_BACK))
def test_what_was_understood_is_said_back(when, said):
    assert described(timing(when, BERLIN, TUESDAY), TUESDAY) == said


def moments(chance):
    """Around clock changes, month ends and a leap day."""
    day = chance.choice([(2027, 3, 28), (2027, 10, 31), (2027, 1, 31), (2028, 2, 29), (2027, 1, 1)])
    reach = chance.choice([3 * 3600, 3 * 86_400])
    return datetime(*day, 1, tzinfo=UTC) + timedelta(seconds=chance.randint(-reach, reach))


def test_whatever_is_understood_is_still_to_come():
    chance, understood = random.Random(1), 0
    phrases = [row[0] for row in table(ENGLISH + QUESTIONS.lstrip())]
    pieces = [*" ".join(phrases).split(), "?", "0", "9" * 12]
    for _ in range(1500):
        now, zone = moments(chance), chance.choice([BERLIN, ZoneInfo("Australia/Lord_Howe")])
        jumble = " ".join(chance.sample(pieces, chance.randint(1, 4)))
        when = chance.choice([jumble, *chance.sample(phrases, 2)])
        to = chance.choice([jumble, chance.choice(table(MOVES))[1]])
        try:
            times = timing(when, zone, now)
            assert times.next_after(now).timestamp() >= now.timestamp(), (when, now)
            understood += bool(described(times, now))
            times = moved(to, times, times.next_after(now), now)
            assert times.next_after(now).timestamp() >= now.timestamp(), (when, to, now)
            day_named(to, now.date())
        except UnclearError as question:
            assert str(question).index("?") == len(str(question)) - 1
        except InputError:
            continue
    assert understood > 750
