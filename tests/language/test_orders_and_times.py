"""Times and standing orders, as people write them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sagekin import InputError
from sagekin.background.file_orders import worded
from sagekin.background.orders import order_in
from sagekin.language import intent
from sagekin.language.times.schedules import timing

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2026, 6, 15, 14, tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("when", "first", "second"),
    [
        ("0 9 * * 1", "06-22 09:00", "06-29 09:00"),
        ("*/20 * * * *", "06-15 14:20", "06-15 14:40"),
        ("@daily", "06-16 00:00", "06-17 00:00"),
        ("Every weekday at 8:30", "06-16 08:30", "06-17 08:30"),
        ("every day at 9am and 6pm", "06-15 18:00", "06-16 09:00"),
        ("mondays and thursdays at 19.15", "06-15 19:15", "06-18 19:15"),
        ("every evening at 7", "06-15 19:00", "06-16 19:00"),
        ("every weekend", "06-20 09:00", "06-21 09:00"),
        ("every 90 minutes", "06-15 15:30", "06-15 17:00"),
        ("every other day at noon", "06-16 12:00", "06-18 12:00"),
        ("monthly on the 3rd", "07-03 09:00", "08-03 09:00"),
        ("last day of every month at 17:00", "06-30 17:00", "07-31 17:00"),
        ("daily at 9:00 America/New_York", "06-15 15:00", "06-16 15:00"),
        ("tomorrow 9am", "06-16 09:00", None),
        ("in 2 hours", "06-15 16:00", None),
        ("tonight at 8", "06-15 20:00", None),
        ("every night at 12", "06-16 00:00", "06-17 00:00"),
        ("every night at midnight", "06-16 00:00", "06-17 00:00"),
        ("every morning and evening at 7", "06-15 19:00", "06-16 07:00"),
        ("every day at 8 in the morning and 8 in the evening", "06-15 20:00", "06-16 08:00"),
        ("every day at 12 noon and 6pm", "06-15 18:00", "06-16 12:00"),
        ("every 2nd day of the month", "07-02 09:00", "08-02 09:00"),
        ("every 2 weeks on Friday", "06-19 09:00", "07-03 09:00"),
        ("tonight at 12", "06-16 00:00", None),
        ("tonight at midnight", "06-16 00:00", None),
        ("tonight at 1", "06-16 01:00", None),
        ("at 8 tonight", "06-15 20:00", None),
        ("at 1 at night", "06-16 01:00", None),
        ("Friday night at 1", "06-20 01:00", None),
        ("next Friday", "06-19 09:00", None),
        ("2026-07-01 18:30", "07-01 18:30", None),
    ],
)
def test_a_time_is_understood(when, first, second):
    times = timing(when, BERLIN, MONDAY)
    due = [times.next_after(MONDAY)]
    due += [times.next_after(due[0])] if times.recurs else []
    spelled = [f"{each.astimezone(BERLIN):%m-%d %H:%M}" for each in due]
    assert spelled == [each for each in (first, second) if each]


@pytest.mark.parametrize(
    "when",
    [
        *("", "whenever", "61 * * * *", "0 0 30 2 *", "every day at 25:00", "every 0 minutes"),
        *("every day except Sunday", "yesterday", "03/04/2027", "daily Mars/Olympus", "x" * 999),
        *("every 2nd day", "every 5 months", "every 2 weeks on weekdays", "every 3 days on Monday"),
        *("every Friday night at 12", "every morning and evening at 7, 8 and 9", "tonight at x"),
    ],
)
def test_a_time_that_is_not_wholly_understood_is_refused(when):
    with pytest.raises(InputError):
        timing(when, BERLIN, MONDAY)


def test_after_midnight_tonight_is_the_night_under_way():
    now = MONDAY.replace(hour=0, minute=30)
    assert timing("tonight at 1", BERLIN, now).first == MONDAY.replace(hour=1)


@settings(derandomize=True, max_examples=200)
@given(
    st.sampled_from(["30 2 * * *", "*/25 * * * *", "every 3 hours", "every 2 days at 2:30"]),
    st.integers(0, 400 * 1440),
)
def test_the_next_run_is_always_later(when, minutes):
    after = MONDAY.astimezone(UTC) + timedelta(minutes=minutes)
    assert timing(when, BERLIN, MONDAY).next_after(after).timestamp() > after.timestamp()


@pytest.mark.parametrize(
    ("text", "understood"),
    [
        ("when a file lands in inbox/, file it", "when a file lands in /w/inbox: file it"),
        ("Whenever a PDF arrives in the scans folder file it", "when a pdf file lands in /w/scans"),
        ("if the freezer rises above -10 °C then tell me", "is above -10: tell me"),
        ("Warn me when tank/level < 7,5.", "'tank/level' in its name is below 7.5"),
        ("when door is OPEN, publish ON to lamp", "is OPEN: publish ON to lamp"),
        ("when a message arrives on alerts, log it", "'alerts' in its name reports"),
    ],
)
def test_an_order_is_understood(text, understood, tmp_path):
    assert understood in order_in(text, tmp_path.parents[-1] / "w").understood


@pytest.mark.parametrize(
    "text", ["file things", "when door is open and it is dark, tell me", "when pigs fly, tell me"]
)
def test_an_order_that_no_sensor_could_meet_is_refused(text, tmp_path):
    with pytest.raises(InputError, match="Write it as"):
        order_in(text, tmp_path)


@pytest.mark.parametrize(
    ("kind", "suffixes"),
    [
        ("the file", ()),
        ("a new document", ()),
        ("a text file", ("txt",)),
        ("a JSON file", ("json",)),
        ("an mp3 file", ("mp3",)),
        ("a gpx file", ("gpx",)),
        ("a .blend file", ("blend",)),
    ],
)
def test_a_kind_of_file_is_read_as_its_suffixes(kind, suffixes, tmp_path):
    assert order_in(f"when {kind} lands in in/, file it", tmp_path).suffixes == suffixes


def test_an_adjective_is_not_taken_for_a_suffix(tmp_path):
    with pytest.raises(InputError, match="told apart by their suffix"):
        order_in("when a big file lands in in/, file it", tmp_path)


@pytest.mark.parametrize(
    ("then", "only_tells"),
    [
        ("tell me that it came and move it to bills/", False),
        ("let me know that it came, then delete it", False),
        ("tell me that it came and it is urgent", True),
        ("tell me to read it and pay it", True),
    ],
)
def test_an_order_that_tells_and_acts_does_not_only_tell(then, only_tells, tmp_path):
    assert order_in(f"when a file lands in in/, {then}", tmp_path).only_tells == only_tells


@pytest.mark.parametrize(
    ("then", "text"),
    [
        ("overwrite the file latest.txt with it", "overwrite the file latest.txt with in/x.txt"),
        ("move the file to bills/", "move in/x.txt to bills/"),
        ("in it/log.txt, mention it.", "in it/log.txt, mention in/x.txt."),
        ("add its name to the file a.md", "add its name to the file a.md\n(The file is in/x.txt)"),
    ],
)
def test_only_the_file_that_landed_is_given_its_name(then, text, tmp_path):
    assert worded(then, tmp_path / "in/x.txt", "", tmp_path) == text


def test_the_commands_keep_the_contracts_keys(cli, tmp_path):
    assert cli("schedule", "add", "30 2 * * *", "Back up", "--tz", "Mars/Olympus").code == 2
    seq = cli("schedule", "add", "30 2 * * *", "Back up", "--tz", "Asia/Kolkata", "--json").json[
        "seq"
    ]
    [job] = cli("schedule", "list", "--json").json["jobs"]
    assert (job["seq"], job["text"], job["next"][10:]) == (seq, "Back up", "T02:30:00+05:30")
    assert [cli("schedule", "remove", seq).code for _ in range(2)] == [0, 2]
    assert [cli("watch", "add", tmp_path / name).code for name in ("", "gone", "home")] == [0, 2, 2]
    assert [cli("watch", "remove", tmp_path).code for _ in range(2)] == [0, 2]
    assert cli("status", "--json").json.keys() >= {"mode", "energy", "assurance"}


@pytest.mark.parametrize(
    ("when", "day"), [("the day before Friday at 16:00", 4), ("day after the 8th at 16:00", 9)]
)
def test_a_day_is_counted_from_another(when, day):
    now = datetime(2027, 3, 2, 10, tzinfo=UTC)
    assert timing(when, ZoneInfo("UTC"), now).first == now.replace(day=day, hour=16)


@pytest.mark.parametrize(
    "message",
    ["Every Friday at 17:00, copy a.txt into cellar/", "tomorrow at 9 move report.pdf to sent/"],
)
def test_a_chore_on_a_named_file_at_a_set_time_is_a_job(message):
    assert intent.meaning_of(message).kind == "job"


@pytest.mark.parametrize(
    ("when", "day", "hour"),
    [
        ("evening before Thursday at 7pm", 3, 19),
        ("the evening before Thursday at 8", 3, 20),
        ("the night before 12 March", 11, 22),
        ("on the morning after Friday", 6, 8),
    ],
)
def test_a_part_of_a_day_is_counted_from_another_day(when, day, hour):
    now = datetime(2027, 3, 2, 10, tzinfo=UTC)
    assert timing(when, ZoneInfo("UTC"), now).first == now.replace(day=day, hour=hour)
