"""What a standing order may read, how long it lasts, and how often it fires."""

import pytest
from support import eventually, files_holding, held, report, settle, told, views

from sagekin import Life
from sagekin.background import errands
from sagekin.background.attention.observations import from_payload
from sagekin.background.modes import Vitals
from sagekin.errors import DeniedError
from sagekin.record import Draft
from sagekin.turn.messages import Errand


def rescan(agent, folder):
    """As `serve` does at a start. Gives the number of errands so far."""
    with Life(agent, vitals=Vitals) as life:
        life._triggers.on_files(folder, [folder])
    return len(agent.log(99, kinds=["errand"]))


def watched(agent):
    return [each.target for each in agent.sensors().values()]


@pytest.mark.parametrize("name", ["work/private", "outside"])
def test_a_spoken_order_is_refused_where_the_law_does_not_allow_reading(
    agent, workspace, write, name
):
    folder = write(f"{name}/diary.txt", "My pin is 4471.").parent
    agent.law.enact("forbid", "read", str(workspace / "private"))
    with pytest.raises(DeniedError, match="order add"):
        agent.ask(f"when a file lands in {folder}, tell me")
    assert (agent.orders(), agent.sensors()) == ({}, {})
    agent.order(f"when a file lands in {folder}, tell me")
    assert watched(agent) == [str(folder)]


def test_a_spoken_order_imports_no_forbidden_file_below_its_folder(agent, workspace, write, live):
    write("work/in/private/diary.txt", "My pin is 4471.")
    write("work/in/zoo/open.txt", "Seen last.")
    agent.law.enact("forbid", "read", str(workspace / "in/private"))
    agent.ask("when a file lands in in/, tell me")
    live(agent).start()
    eventually(lambda: "Seen last." in held(agent))
    assert "My pin is 4471." not in held(agent)


def test_a_folder_is_watched_until_its_last_order_is_cancelled(agent, workspace):
    first, second = (agent.order(f"when a {kind} lands in in/, tell me") for kind in ("pdf", "csv"))
    assert watched(agent) == [str(workspace / "in")]
    agent.cancel_order(second)
    assert watched(agent) == [str(workspace / "in")]
    agent.cancel_order(first)
    assert watched(agent) == []


@pytest.mark.parametrize("watched_first", [True, False])
def test_the_owners_own_watch_outlasts_an_order(agent, workspace, watched_first):
    if watched_first:
        agent.watch(workspace)
    order = agent.order("when a file lands in ./, tell me")
    watch = agent.watch(workspace)
    assert list(agent.sensors()) == [watch]
    agent.cancel_order(order)
    assert list(agent.sensors()) == [watch]


def test_removing_a_watch_ends_it_for_every_order(agent, workspace):
    for kind in ("pdf", "csv"):
        agent.order(f"when a {kind} lands in in/, tell me")
    [watch] = agent.sensors()
    agent.remove_sensor(watch)
    assert watched(agent) == []


def test_forgetting_the_message_forgets_its_order_and_the_watch(agent, workspace):
    answer = agent.ask("when a file lands in inbox/, move it to zebra77/")
    agent.forget(agent.record.event(answer.seq).parents[:1])
    assert (agent.orders(), watched(agent), files_holding(agent.home, "zebra77")) == ({}, [], [])


@pytest.mark.parametrize(
    ("condition", "field"),
    [("freezer is above -20", "temperature"), ("freezer battery is above 0", "battery")],
)
def test_a_level_is_not_a_devices_battery_unless_it_says_so(agent, live, condition, field):
    agent.order(f"when {condition}, tell me")
    life = live(agent)
    payload = b'{"temperature": -19, "battery": 97, "linkquality": 120}'
    for seen in from_payload("mqtt:zigbee2mqtt/freezer", payload):
        life.offer(seen)
    life.tick()
    assert [each.text.split(": ")[0] for each in agent.inbox()] == [
        f"mqtt:zigbee2mqtt/freezer/{field}"
    ]


def test_a_level_that_is_still_past_does_not_fire_again_after_a_restart(agent, clock):
    agent.order("when freezer is above -10, tell me")
    counts = []
    for value in (-5, -4, -18, -5):
        with Life(agent, vitals=Vitals) as life:
            report(life, clock, "mqtt:freezer", [value])
        counts.append(len(told(agent)))
    assert counts == [1, 1, 1, 2]


def test_a_file_is_not_ordered_again_once_its_text_is_forgotten(agent, workspace, write):
    agent.order("when a file lands in in/, file it")
    folder = write("work/in/scan.txt", "Love from Gran.").parent
    assert rescan(agent, folder) == 1
    agent.forget(match="from Gran")
    assert (rescan(agent, folder), files_holding(agent.home, "scan.txt 15")) == (1, [])
    before = views(agent)
    agent.rebuild()
    assert views(agent) == before
    write("work/in/scan.txt", "An invoice.")
    assert rescan(agent, folder) == 2


def test_a_file_that_only_an_errand_names_is_not_ordered_again(agent, workspace, write):
    order = agent.order("when a file lands in in/, file it")
    file = write("work/in/a.txt", "Old.")
    errand = Errand(text="File it.", asker="order", ref=f"{file} 4 {file.stat().st_mtime_ns}")
    errands.add(agent.record, errand, (order,))
    assert rescan(agent, file.parent) == 1


def test_an_orders_own_file_stays_its_own_after_many_acts(agent, workspace):
    agent.order("when a file lands in in/, write its name to in/log.txt")
    agent.act("write_file", {"path": "in/log.txt", "text": "x"}, asker="order")
    for _ in range(101):
        agent.act("list_files", {"path": "."})
    assert rescan(agent, workspace / "in") == 0
    agent.act("write_file", {"path": "in/mine.txt", "text": "y"})
    assert rescan(agent, workspace / "in") == 1


def test_files_beyond_an_orders_rate_wait_their_turn(agent, workspace, write, clock, live):
    agent.order("when a file lands in in/, file it")
    files = [write(f"work/in/{n}.txt", f"Page {n}.") for n in range(13)]
    life = live(agent)
    life._triggers.on_files(workspace / "in", files)
    assert (agent.status().errands, "wait their turn" in told(agent)[0]) == (10, True)
    files[10].unlink()
    clock.advance(minutes=5)
    life.tick()
    assert agent.status().errands == 12


def test_a_long_past_adds_no_work_to_the_inbox_or_a_rescan(agent, workspace):
    def steps():
        counted = []
        with agent.record.reading() as db:
            db.set_progress_handler(lambda: counted.append(1), 100)
        agent.inbox()
        life._triggers.on_files(workspace / "in", [])
        return len(counted)

    agent.schedule("0 9 1 1 *", "Remind me rarely", tz="UTC")
    often = agent.schedule("hourly", "Remind me often", tz="UTC").seq
    order, life = agent.order("when a file lands in in/, file it"), Life(agent)
    before = steps()
    agent.record.append([Draft(errands.Fired(), "agent", parents=(often,))] * 1000)
    errand = Errand(text="File it.", asker="order", ref="a")
    agent.record.append([Draft(errand, "document", parents=(order,))] * 1000)
    assert steps() <= before + 5


@pytest.mark.parametrize("first", ["tick", "work"])
def test_an_order_is_not_carried_out_for_an_old_report(agent, workspace, write, clock, first):
    agent.order("when door is open, turn the lamp on")
    agent.order("when a file lands in in/, file it")
    rescan(agent, write("work/in/a.txt", "It keeps.").parent)
    with Life(agent, vitals=Vitals) as life:
        report(life, clock, "mqtt:door", ["open", "closed", "open"])
    clock.advance(hours=3)
    with Life(agent, vitals=Vitals) as life:
        getattr(life, first)()
        assert told(agent)[0].endswith(
            "too late. At 2026-06-15 12:01, mqtt:door reported: It is open."
        )
        settle(life)
    assert ["too late" in each for each in told(agent)] == [True, True, False]


def test_an_order_under_way_is_not_cut_off_for_being_slow(open_agent, clock, live):
    def slow(request):
        clock.advance(minutes=6)
        life.tick()
        return "Hello."

    life = live(agent := open_agent(slow))
    agent.order("when door is open, say hello")
    report(life, clock, "mqtt:door", ["open"])
    settle(life)
    assert told(agent) == ["when door is open, say hello: Hello."]
