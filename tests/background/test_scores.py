from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sagekin import InputError, Observation
from sagekin.background.attention.attention import WAKES_AN_HOUR, WAKES_AT_ONCE, Attention
from sagekin.background.attention.observations import from_payload

START = datetime(2026, 6, 15, tzinfo=UTC)


def lived(observations, minutes=10, without=()):
    attention = Attention(embed=None, contradicts=None, muted=without)
    for nth, seen in enumerate(observations):
        if attention.hour_ended(now := START + timedelta(minutes=minutes * nth)):
            attention.roll_up()
        yield attention.appraise(seen, now)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-1e29, 1e29) | st.sampled_from(["on", "off", 0.0]), max_size=200))
def test_any_readings_give_scores_in_range_and_wakes_within_the_budget(values):
    appraisals = list(lived((Observation("a:b", each) for each in values), minutes=20))
    assert all(0 <= n <= 1 for each in appraisals for n in (each.salience, *each.scores.values()))
    assert sum(each.wakes for each in appraisals) <= WAKES_AT_ONCE + WAKES_AN_HOUR * len(values) / 3


@pytest.mark.parametrize(("without", "wakes"), [((), True), (("novelty",), False)])
@pytest.mark.parametrize(("busy", "still"), [(8.0, 0.0), ("open", "closed")])
def test_what_is_usual_by_day_is_news_at_night(busy, still, without, wakes):
    week = [busy if 48 <= n % 144 < 132 and n % 5 == 0 else still for n in range(4 * 144 + 18)]
    *days, night = lived((Observation("a:b", each) for each in [*week, busy]), without=without)
    assert (night.wakes, any(each.wakes for each in days[288:])) == (wakes, False)


def test_sources_that_went_quiet_are_let_go():
    attention = Attention(embed=None, contradicts=None)
    for hour in range(400):
        attention.appraise(Observation(f"a:{hour}", 1), START + timedelta(hours=hour))
        attention.roll_up()
    assert len(attention._readings) < 170


@pytest.mark.parametrize(
    ("payload", "values"),
    [
        (b"21.5", {"s": 21.5}),
        ("\ufeff21,5 °C\r\n".encode(), {"s": 21.5}),
        (b"ON", {"s": "ON"}),
        (b'{"a": {"b": [true, "80%"]}, "c": null}', {"s/a/b/0": "true", "s/a/b/1": 80}),
        (b"[" * 9999, {"s": "[" * 9999}),
    ],
)
def test_a_payload_is_read_as_devices_write_it(payload, values):
    assert {each.source: each.value for each in from_payload("s", payload)} == values


@pytest.mark.parametrize("value", [float("nan"), float("inf"), " ", "x" * 70_000])
def test_a_value_that_means_nothing_is_refused(value):
    with pytest.raises(InputError):
        Observation("s", value)
