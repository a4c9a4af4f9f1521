import pytest
from support import settle, told

from sagekin import Life
from sagekin.background.modes import Vitals

EVENTS = [
    "SUMMARY:Dentist\nDTSTART:20260615T150000Z\nDTEND:20260615T153000Z\nLOCATION:Elm St",
    "SUMMARY:Fair\nDTSTART;VALUE=DATE:20260614\nDTEND;VALUE=DATE:20260617",
    "SUMMARY:Party\nDTSTART:20260614T200000Z\nDTEND:20260615T000000Z",
    "SUMMARY:Tomorrow\nDTSTART:20260616T090000Z",
]


@pytest.fixture
def busy(agent, write):
    agent.set_profile(zone="UTC")
    events = "".join(f"BEGIN:VEVENT\n{each}\nEND:VEVENT\n" for each in EVENTS)
    write("n/a.ics", f"BEGIN:VCALENDAR\n{events}END:VCALENDAR\n")
    write("n/2026-06-15.md", "- [ ] Water the ferns\n- [x] Feed the cat")
    tasks = "- [ ] Tax 📅 2026-06-10\n- [ ] Later [due:: 2026-07-01]\n- [ ] Some day"
    agent.import_paths(write("n/todo.md", tasks).parent)
    agent.schedule("today at 18:00", "Call Ana", reminder=True)
    agent.schedule("tomorrow at 18:00", "Not yet", reminder=True)
    (agent.workspace / "old.txt").parent.mkdir(exist_ok=True)
    (agent.workspace / "old.txt").write_text("x")
    agent.act("delete_file", {"path": "old.txt"})
    return agent


@pytest.mark.parametrize(
    "asked", ["What's on today?", "Could you brief me", "how does today look?"]
)
def test_the_day_is_told_with_no_model_and_each_line_cites_its_source(busy, asked):
    answer = busy.ask(asked)
    assert [line.partition(" [#")[0] for line in answer.answer.split("\n")] == [
        "Today is Monday 15 June 2026.",
        *("Events:", "- All day: Fair", "- 15:00 to 15:30: Dentist, at Elm St"),
        *("Reminders:", "- 18:00: Call Ana"),
        *("Tasks due:", "- Water the ferns", "- Tax 📅 2026-06-10"),
        *("Waiting for your approval:", "- delete_file old.txt"),
    ]
    assert busy.carrier.requests == []
    assert "Dentist" in busy.record.event(answer.cites[1]).body
    assert answer.seq in busy.forget([answer.cites[1]]).erased


def test_another_day_or_subject_is_no_briefing(busy):
    for asked in (
        "What's on tomorrow?",
        "Brief me on the history of Peru",
        "What did I eat today?",
    ):
        assert busy.preview(asked).plan != "briefing"


@pytest.mark.parametrize("reminder", [True, False])
def test_a_briefing_each_morning_reaches_the_inbox(busy, clock, reminder):
    busy.schedule("every day at 7:00", "brief me", reminder=reminder)
    with Life(busy, vitals=Vitals) as life:
        clock.advance(hours=19)
        settle(life)
    assert any("09:00: Tomorrow" in each for each in told(busy))
    assert "brief me" not in repr(busy.carrier.requests)
