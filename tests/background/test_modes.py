import json
import threading
from datetime import timedelta

import pytest
from support import DONE, call, eventually, proposing, report, settle, told

from sagekin import Life, SagekinError
from sagekin.background.modes import Vitals
from sagekin.models import energy
from sagekin.models.carriers.protocol import Usage

DENTIST = proposing({"dentist": [("me", "dentist", "Dr Ito")]})
ALARM = ["Fire alarm: smoke in the attic"]


def test_a_reply_costs_energy_and_time_restores_it(agent, clock):
    usage = agent.ask("Hello").usage
    spent = (usage.prompt_tokens + usage.completion_tokens) / 1000
    assert agent.status().energy == pytest.approx(100 - spent, abs=0.1)
    clock.advance(minutes=5)
    assert agent.energy() == 100


@pytest.mark.parametrize(
    ("vitals", "seconds", "mode"),
    [
        (Vitals(), 0, "wake"),
        (Vitals(), 1500, "rest"),
        (Vitals(), 1900, "crisis"),
        (Vitals(load=0.95), 0, "rest"),
        (Vitals(battery=20), 0, "rest"),
        (Vitals(battery=3), 0, "crisis"),
        (Vitals(disk_free=10**6), 0, "crisis"),
    ],
)
def test_news_always_arrives_but_only_a_fit_agent_comments(
    open_agent, clock, live, vitals, seconds, mode
):
    life = live(agent := open_agent("Get out."), vitals=lambda: vitals)
    energy.charge(agent.record, Usage.of([]), seconds)
    report(life, clock, "hook:smoke", ALARM)
    settle(life)
    [notice] = agent.inbox()
    assert (agent.status().mode, notice.text == "Get out.") == (mode, mode == "wake")
    assert agent.ask("Hello").answer == "Get out."


def test_what_is_salient_gets_focus_and_a_larger_budget(open_agent, clock, live):
    life = live(agent := open_agent())
    report(life, clock, "hook:smoke", ALARM)
    settle(life)
    reply = agent.why().reply
    assert (reply.mode, reply.max_tokens, life.mode) == ("focus", 128, "wake")


@pytest.mark.parametrize(("without", "ran"), [((), 0), (("metabolism",), 1)])
def test_a_crisis_defers_a_job_until_energy_is_back(agent, clock, live, without, ran):
    life = live(agent, without=without)
    agent.schedule("in 1 minute", "Say hello.", tz="UTC")
    energy.charge(agent.record, Usage.of([]), 2000)
    clock.advance(minutes=1)
    settle(life)
    assert len(told(agent)) == ran
    clock.advance(minutes=15)
    settle(life)
    assert len(told(agent)) == 1


def test_a_crisis_that_begins_within_an_errand_makes_its_act_ask(
    open_agent, workspace, clock, live
):
    def choose(request):
        energy.charge(agent.record, Usage.of([]), 2000)
        life.tick()
        return call("write_file", path="a.txt", text="a")

    life = live(agent := open_agent(choose, DONE))
    agent.schedule("in 1 minute", "Write a.txt", tz="UTC")
    clock.advance(minutes=1)
    settle(life)
    assert [(act.status, act.rule) for act in agent.acts()] == [("pending", "crisis")]
    assert agent.act("write_file", {"path": "b.txt", "text": "b"}).status == "done"


@pytest.mark.parametrize(("battery", "facts"), [(None, 1), (90, 0)])
def test_it_dreams_when_idle_on_mains(open_agent, clock, live, battery, facts):
    life = live(agent := open_agent(DENTIST), vitals=lambda: Vitals(battery=battery))
    agent.remember("My dentist is Dr Ito.")
    settle(life)
    assert agent.facts() == []
    clock.advance(minutes=11)
    settle(life)
    assert (len(agent.facts()), life.mode) == (facts, "wake")


def test_a_dream_forbids_others_an_outward_act_that_a_grant_allows(open_agent, clock, live):
    life = live(agent := open_agent(DENTIST))
    agent.law.enact("allow", "fetch", "127.0.0.1")
    agent.remember("My dentist is Dr Ito.")
    fetch = ("fetch", {"url": "http://127.0.0.1/"})
    assert agent.check(*fetch, asker="schedule").verdict == "allow"
    clock.advance(minutes=11)
    life.tick()
    assert (agent.check(*fetch, asker="schedule").rule, agent.check(*fetch).verdict) == (
        "dreaming",
        "allow",
    )


def test_a_dream_gives_way_to_the_owner_and_loses_nothing(open_agent, real_time, live):
    dreaming, owner_came = threading.Event(), threading.Event()

    def slow(request):
        dreaming.set()
        owner_came.wait(30)
        return DENTIST(request)

    def answer(request):
        owner_came.set()
        eventually(lambda: agent.log(1, kinds=["spent"]))
        return f"{len(agent.facts())} facts"

    agent = open_agent(slow, DENTIST)
    agent.remember("My dentist is Dr Ito.")
    live(agent, dream_after=timedelta()).start()
    assert dreaming.wait(30)
    assert open_agent(answer).ask("How are you?").answer == "0 facts"
    eventually(agent.facts)


@pytest.mark.parametrize(("without", "first"), [((), "flooded"), (("salience",), "teapot")])
def test_the_salient_is_consolidated_first(open_agent, without, first):
    agent = open_agent(proposing({}))
    for text in ("Emergency, my cellar is flooded by a leak!", "I like my teapot."):
        agent.ask(text)
    agent.dream(steps=1, without=without)
    assert first in agent.carrier.requests[-1].messages[-1].content


def test_a_dream_proposes_a_skill_edit_and_applies_none(open_agent, tmp_path, clock, live):
    def model(request):
        if request.schema:
            return json.dumps({"when": "tile", "then": "C", "replaces": 0})
        return "C" if "tile" in (request.prefix + request.messages)[0].content else "A"

    life = live(agent := open_agent(model))
    skill = agent.skills.new(tmp_path / "kilns", "Choose the kiln.", "Name the kiln.")
    agent.skills.ask("kilns", "tile")
    agent.skills.observe("kilns", "Wrong kiln.", expect=["C"])
    clock.advance(minutes=11)
    settle(life)
    assert "skill approve kilns" in told(agent)[0]
    assert (agent.skills.find("kilns"), agent.skills.awaiting("kilns").awaits) == (skill, "approve")


def test_a_home_has_one_life_at_a_time(agent, live):
    live(agent)
    with pytest.raises(SagekinError, match="running already"), Life(agent):
        pass
