"""Seeing how a message would be handled, with no model and nothing kept."""

import pytest
from support import DONE

from sagekin import Agent, InputError


@pytest.fixture
def knowing(open_agent, tmp_path):
    agent = open_agent(DONE)
    agent.set_profile(workspace=tmp_path / "work")
    agent.dentist = agent.remember("My dentist is Dr Ito.")
    agent.remember("The boiler was serviced in March.")
    agent.teach("shelve {file}", [("move_file", {"source": "{file}", "target": "shelf/"})])
    return agent


@pytest.mark.parametrize(
    ("text", "plan", "tool"),
    [
        ("Who is my dentist?", "answer", None),
        ("Add my dentist to people.txt.", "task", "append_file"),
        ("Shelve a.txt", "procedure", "move_file"),
        ("Why does `make` fail?", "inquiry", "run"),
        ("When a file lands in inbox/, file it.", "order", None),
        ("No, that is wrong.", "answer", None),
        ("Always answer in French.", "answer", None),
    ],
)
def test_a_preview_keeps_nothing_and_shows_what_the_turn_then_gets(knowing, text, plan, tool):
    knowing.ask("Who is my dentist?")
    size, asked = knowing.record.size, len(knowing.carrier.requests)
    preview = knowing.preview(text)
    assert (knowing.record.size, len(knowing.carrier.requests)) == (size, asked)
    assert not knowing.workspace.exists()
    assert preview.plan == plan
    assert tool in preview.offered if tool else preview.offered == []

    reply = knowing.why(knowing.ask(text).seq).reply
    assert preview.offered == list(reply.offered)
    if not reply.acts:
        assert preview.evidence == [each.seq for each in reply.recalled]


def test_a_preview_follows_the_conversation_and_the_parts_that_are_on(knowing):
    assert knowing.preview("Who is my dentist?").evidence == [knowing.dentist]
    assert knowing.preview("Who is my dentist?", without=["memory"]).evidence == []
    assert knowing.preview("Shelve a.txt", without=["procedures"]).plan == "task"
    knowing.ask("Who is my dentist?")
    assert knowing.dentist in knowing.preview("And why?").evidence
    assert knowing.preview("And why?", new=True).evidence == []


@pytest.mark.parametrize(("text", "without"), [(" ", []), ("Hello", ["nothing"]), ("\ud800", [])])
def test_a_preview_refuses_what_ask_refuses(agent, text, without):
    with pytest.raises(InputError):
        agent.preview(text, without=without)


def test_a_dry_run_needs_no_model(cli, home, serve):
    calls = []
    with Agent.open(home) as agent:
        agent.use_model(serve(calls.append), name="unused")
        seq, size = agent.remember("My dentist is Dr Ito."), agent.record.size
    ran = cli("ask", "--dry-run", "--json", "Who is my dentist?")
    assert (ran.code, ran.json["offered"], ran.json["evidence"]) == (0, [], [seq])
    assert "delete_file" in cli("ask", "--dry-run", "Delete a.txt").out
    assert cli("status", "--json").json["events"] == size
    assert calls == []
