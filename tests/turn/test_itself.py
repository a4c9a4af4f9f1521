"""Messages about the agent itself, which code answers, and what a model must not make up."""

import json
import re

import pytest
from support import DONE, call, sent

from sagekin.language import intent
from sagekin.turn.speech import NOT_KNOWN

pytestmark = pytest.mark.usefixtures("workspace")


def command_in(reply):
    return re.search(r"`sagekin (.*?)`", reply.answer)[1].split()


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("hi, what can you do?", "reminders"),
        ("can you read my notes? they're in /srv/Notes", "`sagekin import PATH`"),
        ("what have you learned about me?", "no facts about you yet"),
        ("undo that", "changed no file"),
    ],
)
def test_code_answers_and_nothing_is_done(agent, message, words):
    reply = agent.ask(message)
    assert words in reply.answer
    assert (reply.actions, agent.carrier.requests) == ([], [])


def test_a_request_to_undo_gets_the_command_that_does_it(open_agent, write, cli):
    file = write("work/todo.txt", "tea\n")
    agent = open_agent(call("append_file", path="todo.txt", text="jam"), DONE)
    agent.ask("Append jam to todo.txt.")
    command = command_in(agent.ask("undo that"))
    assert "jam" in file.read_text()
    cli(*command)
    assert file.read_text() == "tea\n"


def test_a_reminder_is_undone_by_cancelling_it(open_agent):
    set_ = json.dumps([{"remind": {"text": "ring gran", "when": "tomorrow"}}])
    agent = open_agent(set_, json.dumps([{"cancel": {"which": "ring gran"}}]))
    agent.ask("remind me tomorrow to ring gran")
    agent.ask("undo that")
    assert agent.jobs() == []


def test_a_request_to_forget_gets_a_command_that_leaves_no_word(agent, cli):
    agent.remember("My cat is called Pip.")
    agent.ask("I'm allergic to penicillin")
    command = command_in(agent.ask("forget that I'm allergic to penicillin"))
    assert "penicillin" in str([event.body for event in agent.log(100)])
    cli(*command, "--yes")
    left = str([event.body for event in agent.log(100)])
    assert "penicillin" not in left
    assert "Pip" in left


def test_the_portrait_quotes_remarks_and_goes_when_they_are_forgotten(agent):
    said = agent.record.event(agent.ask("I'm allergic to penicillin").seq).parents[0]
    portrait = agent.ask("What do you know about me?", new=True)
    assert f"I'm allergic to penicillin [#{said}]" in portrait.answer
    assert "penicillin" not in agent.ask("What do you know about me?", without=["memory"]).answer
    agent.forget([said])
    assert not agent.record.event(portrait.seq).body


def test_the_examples_in_the_prompt_are_not_told_as_the_owners_life(open_agent):
    agent = open_agent("You fire them at the Brack Lane kiln.", "Wen is your tutor.")
    assert agent.ask("Where do I keep my pots?").answer == NOT_KNOWN
    agent.remember("My tutor is Wen.")
    assert agent.ask("Who is my tutor?").answer == "Wen is your tutor."


def test_the_model_is_not_shown_the_news_of_a_lesson(open_agent):
    defined = json.dumps({"expression": "beast", "stands_for": "my car"})
    agent = open_agent("No idea.", defined, "In June.", "Admiral.")
    agent.remember("My car's insurance is with Admiral, and is due in June.")
    agent.ask("when is the beast's insurance due?")
    assert "I will remember this" in agent.ask("no, the beast is my car").answer
    agent.ask("who's the beast insured with?")
    assert "I will remember this" not in str(agent.carrier.requests[-1].messages)
    assert "my car" in sent(agent)


def test_a_change_that_only_follows_talk_waits_for_the_owner(open_agent, write, monkeypatch):
    write("work/a.txt", "x")
    agent = open_agent("I see.", call("move_file", source="a.txt", target="b.txt"), DONE)
    agent.ask("what a long day")
    vague = intent.Meaning({"files": 0.4, "general": 0.3}, follows=1.0)
    monkeypatch.setattr(intent, "meaning_of", lambda *_: vague)
    assert agent.ask("sort that out").finish == "waiting"
    assert "not sure that you asked" in agent.pending()[0].act.reason


def test_what_is_offered_for_erasing_is_what_is_quoted(open_agent):
    defined = json.dumps({"expression": "beast", "stands_for": "my car"})
    agent = open_agent("No idea.", defined, "In June.")
    agent.ask("when is the beast's insurance due?")
    agent.ask("no, the beast is my car")
    reply = agent.ask("forget what I just said")
    quote, seq = re.search(r"- (.*) \[#(\d+)\]", reply.answer).groups()
    assert quote in agent.record.event(int(seq)).body


def test_undoing_a_move_of_a_reminder_offers_no_older_act(open_agent, write):
    set_ = json.dumps([{"remind": {"text": "ring gran", "when": "tomorrow"}}])
    agent = open_agent(set_, json.dumps([{"reschedule": {"which": "ring gran", "when": "5pm"}}]))
    agent.act("write_file", {"path": "a.txt", "text": "x"})
    agent.ask("remind me tomorrow to ring gran")
    agent.ask("make it 5pm")
    assert agent.ask("undo that").answer.endswith("when the reminder should be.")


@pytest.mark.parametrize("message", ["How?", "Sum it up.", "Tell me more.", "What can it do?"])
def test_a_follow_up_on_something_else_is_not_about_the_agent(agent, message):
    agent.ask("What is a heat pump?")
    assert agent.ask(message).answer == "Noted."
