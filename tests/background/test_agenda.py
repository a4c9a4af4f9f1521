"""The tools for reminders, timers, jobs and standing orders. It is Monday 15 June 2026, 12:00."""

import pytest


@pytest.fixture(autouse=True)
def _in_utc(agent):
    agent.set_profile(zone="UTC")


def due(agent):
    return [(job.text, f"{job.next:%d %H:%M}") for job in agent.jobs()]


def remind(agent, text, **parts):
    return agent.act("remind", {"text": text, **parts})


def test_a_reminder_is_said_back_as_it_was_understood(agent):
    act = remind(agent, "bins", when="friday at 4")
    assert act.result == "Set a reminder for Friday 19 June 2026 at 16:00: bins"
    assert due(agent) == [("bins", "19 16:00")]


@pytest.mark.parametrize("parts", [{}, {"when": "today at 9am"}, {"when": "03/04/2027"}])
def test_a_time_that_is_missing_past_or_unclear_gets_a_question(agent, parts):
    act = remind(agent, "bins", **parts)
    assert (act.status, act.outcome.asks, act.result[-1]) == ("failed", True, "?")
    assert agent.jobs() == []
    assert agent.trust() == []


def test_moving_changes_only_the_parts_that_are_given(agent):
    remind(agent, "ring the garage", when="tomorrow at 10:30")
    remind(agent, "dentist", when="tomorrow at 15:00")
    agent.act("reschedule", {"which": "the garage one", "when": "friday"})
    agent.act("reschedule", {"which": "Zahnarzt", "when": "17:00"})
    assert due(agent) == [("dentist", "16 17:00"), ("ring the garage", "19 10:30")]


@pytest.mark.parametrize(("every", "later"), [("", []), ("every day ", [("pills", "16 13:00")])])
def test_a_snooze_brings_back_what_just_went_off_and_keeps_its_series(agent, clock, every, later):
    remind(agent, "pills", when=f"{every}at 13:00")
    clock.advance(hours=1)
    assert [each.text for each in agent.inbox()] == ["pills"]
    assert agent.act("reschedule", {"which": "", "when": "10 minutes"}).status == "done"
    assert due(agent) == [("pills", "15 13:10"), *later]


def test_cancelling_asks_rather_than_guesses(agent, clock):
    remind(agent, "call the bank", when="tomorrow")
    remind(agent, "call the plumber", when="friday")
    clock.advance(hours=2)
    for which in ("the call", "", "dentist reminder"):
        assert agent.act("cancel", {"which": which}).outcome.asks
    assert len(agent.jobs()) == 2
    agent.act("cancel", {"which": "bank"})
    assert due(agent) == [("call the plumber", "19 09:00")]
    assert agent.act("cancel", {"which": "dentist reminder"}).outcome.asks


def test_a_standing_order_is_added_listed_and_cancelled_by_its_kind(agent):
    assert agent.act("add_order", {"text": "when freezer is above -10, tell me"}).status == "done"
    remind(agent, "bins", when="tomorrow")
    assert "freezer" in agent.act("agenda").result
    assert "freezer" not in agent.act("agenda", {"when": "tomorrow"}).result
    agent.act("cancel", {"which": "that standing order"})
    assert (agent.orders(), len(agent.jobs())) == ({}, 1)


def test_all_of_one_kind_can_be_cancelled(agent):
    agent.order("when freezer is above -10, tell me")
    remind(agent, "bins", when="tomorrow")
    remind(agent, "rent", when="friday")
    agent.act("cancel", {"which": "reminders", "all": True})
    assert (len(agent.orders()), agent.jobs()) == (1, [])


@pytest.mark.parametrize("how", [{"tainted": True}, {"asker": "peer"}, {"asker": "schedule"}])
@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("schedule", {"text": "Delete the logs", "when": "every day"}),
        ("add_order", {"text": "when door is open, unlock it"}),
        ("cancel", {"which": "bins"}),
        ("reschedule", {"which": "bins", "when": "friday"}),
    ],
)
def test_only_the_owner_changes_later_work_unasked(agent, tool, args, how):
    assert agent.check(tool, args).verdict == "allow"
    assert agent.check(tool, args, **how).verdict == "ask"


def test_forgetting_a_reminder_reaches_what_was_said_of_it(agent):
    first = remind(agent, "see Dr Ito", when="tomorrow")
    agent.act("reschedule", {"which": "Ito", "when": "friday"})
    agent.act("agenda")
    agent.forget([first.seq])
    assert agent.jobs() == []
    assert not any("Dr Ito" in (event.body or "") for event in agent.log(100))


def test_days_are_counted_by_code(agent):
    assert (
        agent.act("count_days", {"when": "3 July"}).result == "3 July 2026 is a Friday, in 18 days."
    )


@pytest.mark.parametrize("which", ["call the bank", "call dad", "dentist tomorrow"])
def test_a_reminder_is_not_cancelled_for_one_shared_word(agent, which):
    remind(agent, "call mum", when="tomorrow")
    assert agent.act("cancel", {"which": which}).outcome.asks


def test_a_new_schedule_replaces_one_that_has_just_gone_off(agent, clock):
    remind(agent, "pills", when="every day at 13:00")
    clock.advance(hours=1)
    agent.inbox()
    agent.act("reschedule", {"which": "pills", "when": "every day at 3pm"})
    assert due(agent) == [("pills", "15 15:00")]


@pytest.mark.parametrize(
    ("tool", "args", "said"),
    [
        ("count_days", {"when": "5pm"}, "17:00 on Monday 15 June 2026 is in 5 hours."),
        ("time_in", {"zone": "Asia/Tokyo"}, "It is 21:00 on Monday 15 June 2026 in Asia/Tokyo."),
    ],
)
def test_the_clock_is_read_by_code(agent, tool, args, said):
    assert agent.act(tool, args).result == said
