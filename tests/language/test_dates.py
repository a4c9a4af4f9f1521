from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sagekin import InputError
from sagekin.language.times.periods import periods, spell
from sagekin.language.times.timestamps import timestamp

FRIDAY = date(2024, 3, 1)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("dentist yesterday", "29 February 2024"),
        ("the day before yesterday", "28 February 2024"),
        ("last March", "March 2023"),
        ("back in June", "June 2023"),
        ("in May last year", "May 2023"),
        ("last Friday", "23 February 2024"),
        ("next Monday", "4 March 2024"),
        ("last weekend", "24 February 2024 to 25 February 2024"),
        ("two months ago", "January 2024"),
        ("last summer", "1 June 2023 to 31 August 2023"),
        ("on 8th of May, 2023", "8 May 2023"),
        ("Dec 3,2021", "3 December 2021"),
        ("on 24 December", "24 December 2023"),
        ("during 2019", "2019"),
        ("I may march on; port 2020; the last week of term", None),
    ],
)
def test_words_resolve_from_the_day_they_were_written(text, meant):
    assert [str(period) for period in periods(text, FRIDAY)] == ([meant] if meant else [])


@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.dates())
def test_a_spelled_day_reads_back_on_any_day(day, today):
    assert periods(f"on {spell(day)}, last winter or 999 years ago", today)[0].first == day


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-25", "2024/3/25", "25.03.2024", "25/03/24", "3/25/2024 4:05 PM", "25-Mar-24"),
        *("March 25, 2024", "Mon, 25 Mar 2024 12:00:00 GMT", "1711368000", "1711368000000"),
    ],
)
def test_dates_are_read_as_people_write_them(text):
    assert timestamp(text).date() == date(2024, 3, 25)


@pytest.mark.parametrize(
    "text", ["01/02/2024", "1 2 2024", "soon", "12", "2024-13-45", "0001-01-01"]
)
def test_a_doubtful_date_is_refused_rather_than_guessed(text):
    with pytest.raises(InputError, match="2024-03-01"):
        timestamp(text)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("1. 3. 2024", "2024-03-01T00:00"),
        ("2024年3月1日", "2024-03-01T00:00"),
        ("２０２４－０３－０１", "2024-03-01T00:00"),
        ("202403010930", "2024-03-01T09:30"),
        ("2024:03:01 09:30:00", "2024-03-01T09:30"),
        ("01-Mar-69", "1969-03-01T00:00"),
        ("1 March 2069", "2069-03-01T00:00"),
        ("2024-03-01 09:30 PST", "2024-03-01T09:30:00-08:00"),
        ("March 1, 2024 9:30 AM (GMT+1)", "2024-03-01T09:30:00+01:00"),
        ("Fri Mar 01 2024 09:30:00 GMT+0100 (Central Europe)", "2024-03-01T09:30:00+01:00"),
    ],
)
def test_spellings_that_are_easily_misread(text, meant):
    assert timestamp(text).isoformat().startswith(meant)


def test_a_unix_time_may_count_parts_of_a_second():
    assert len({timestamp("1711368000" + "000" * parts) for parts in range(4)}) == 1


PHRASES = [
    *("2023-05-08", "8th of", "8", "May", "sept.", "winter", "2023", ",", "of", "in", "the"),
    *("last", "this", "this past", "next", "year", "month", "weekend", "Tues", "night", "morning"),
    *("today", "a few", "days ago", "fish"),
]


@given(st.lists(st.sampled_from(PHRASES), max_size=6).map(" ".join))
@settings(max_examples=1500, derandomize=True)
def test_a_period_is_found_whatever_other_times_the_text_names(text):
    others = periods(f"{text}; ago; 1999; may", FRIDAY)
    assert periods(text, FRIDAY) == others
