from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support import DONE, call, settle, told

from sagekin import ModelError
from sagekin.background import agenda

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize("when", ["30 2 * * *", "daily at 02:30", "every 1 day at 2:30"])
@pytest.mark.parametrize("start", [(2027, 3, 26), (2027, 10, 29)])
def test_a_daily_job_runs_once_a_local_day_across_a_clock_change(agent, clock, live, when, start):
    clock.now = datetime(*start, 12, tzinfo=UTC)
    agent.schedule(when, "Remind me to stretch", tz="Europe/Berlin")
    life = live(agent)
    for _ in range(4 * 96):
        clock.advance(minutes=15)
        life.tick()
    days = [event.when.astimezone(BERLIN).date() for event in agent.log(99, kinds=["fired"])]
    assert days == [datetime(*start, tzinfo=UTC).date() + timedelta(n) for n in (1, 2, 3, 4)]


def test_a_run_that_is_late_into_the_repeated_hour_happens_once(agent, clock):
    clock.now = datetime(2026, 10, 24, 12, tzinfo=UTC)
    agent.schedule("every 2 days at 2:30", "Remind me to stretch", tz="Europe/Berlin")
    clock.now = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    assert [len(agent.inbox()) for _ in range(3)] == [1, 0, 0]


def test_five_runs_slept_through_are_one_catch_up_run(open_agent, clock, live):
    life = live(agent := open_agent("All quiet."))
    agent.schedule("hourly", "Say how things are.", tz="UTC")
    life.tick()
    clock.advance(hours=5, minutes=30)
    settle(life)
    settle(life)
    assert told(agent) == ["Scheduled (due 2026-06-15 13:00): Say how things are.: All quiet."]
    assert agent.jobs()[0].next == datetime(2026, 6, 15, 18, tzinfo=UTC)


def test_a_clock_that_was_a_year_ahead_holds_no_job_back(agent, clock, live):
    agent.schedule("hourly", "tea", tz="UTC", reminder=True)
    life = live(agent)
    for step in ({"days": 365}, {"days": -365}, {"hours": 1}):
        clock.advance(**step)
        life.tick()
    assert len(told(agent)) == 2


def test_a_job_acts_through_the_gate_as_the_schedule(open_agent, workspace, clock, live):
    (workspace / "old.log").touch()
    life = live(agent := open_agent(call("delete_file", path="old.log"), DONE))
    agent.schedule("in 5 minutes", "Delete old.log", tz="UTC")
    clock.advance(minutes=5)
    settle(life)
    [waiting] = agent.pending()
    assert (waiting.act.intent.asker, "Waiting for you" in told(agent)[0]) == ("schedule", True)
    agent.approve(waiting.act.seq)
    agent.resume()
    assert (list(workspace.iterdir()), agent.jobs(), len(told(agent))) == ([], [], 2)
    assert [each.kind for each in agent.why(agent.inbox()[0].seq).causes] == ["job"]


def test_a_job_outlasts_a_model_that_is_down_for_a_while(open_agent, clock, live):
    def down(request):
        raise ModelError("No answer.")

    life = live(agent := open_agent(down, down, "Fine."))
    agent.schedule("in 1 minute", "Say hello.", tz="UTC")
    for _ in range(4):
        clock.advance(minutes=1)
        settle(life)
    assert told(agent) == ["The model does not answer: No answer.", "Scheduled: Say hello.: Fine."]


def test_an_errand_that_cannot_be_done_does_not_hold_up_the_next(open_agent, clock, live):
    life = live(agent := open_agent(lambda request: 1 / 0, "Fine."))
    for text in ("Say one.", "Say two."):
        agent.schedule("in 1 minute", text, tz="UTC")
    clock.advance(minutes=1)
    settle(life)
    assert [("Not done" in each, "Fine" in each) for each in told(agent)] == [(1, 0), (0, 1)]


def test_the_remind_tool_keeps_to_the_limit_and_adds_no_twin(agent, monkeypatch):
    monkeypatch.setattr(agenda, "MAX_JOBS", 2)
    agent.set_profile(zone="UTC")
    acts = [agent.act("remind", {"when": "daily", "text": text}) for text in "aabc"]
    assert [act.status for act in acts] == ["done", "done", "done", "failed"]
    assert [job.text for job in agent.jobs()] == ["a", "b"]
