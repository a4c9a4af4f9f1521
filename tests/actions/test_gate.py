"""Approvals, what the effector will not run, and what the record holds of an act."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import jsonschema
import pytest
from support import files_holding, views

from sagekin import InputError, VerificationError
from sagekin.actions import gate, seals
from sagekin.actions.acts import Acts
from sagekin.actions.effector import Effector
from sagekin.actions.tools.protocol import Place


@pytest.fixture
def asked(agent, workspace, write):
    """A deletion of work/a.txt that waits."""
    write("work/a.txt", "first")
    return agent.act("delete_file", {"path": "a.txt"})


def test_the_contract_from_the_command_line(cli, workspace, write):
    file = write("outside.txt", "old\n")
    asked = cli(
        "act",
        "write_file",
        "--args",
        json.dumps({"path": str(file), "text": "new\x1b[2J\n"}),
        "--json",
    )
    seq = asked.json["seq"]
    assert (asked.code, asked.json["status"], asked.json["rule"]) == (4, "pending", "outside-asks")
    [waiting] = cli("pending", "--json").json["pending"]
    assert (waiting["seq"], waiting["tool"], waiting["args"]["path"]) == (
        seq,
        "write_file",
        str(file),
    )
    assert "| -old\n  | +new\ufffd[2J" in cli("pending").out
    assert (cli("approve", seq, "--json").json["status"], file.read_text()[:3]) == ("done", "new")
    assert cli("approve", seq).code == 2
    assert (cli("undo", seq).code, file.read_text()) == (0, "old\n")
    assert cli("act", "list_files", "--args", '{"path": "../home"}').code == 3
    assert cli("act", "read_file", "--args", '{"path": "gone"}').code == 1
    assert cli("status", "--json").json["assurance"] == "A2"


@pytest.mark.parametrize(
    "args",
    ["{", "[]", "{}", '{"path": 1}', '{"path": "a", "x": 1}', '{"path": "\\u0000"}', "[" * 9999],
    ids=range(7),
)
def test_malformed_arguments_run_nothing(cli, args):
    assert cli("act", "delete_file", "--args", args).code == 2
    assert cli("acts", "--json").json == {"acts": []}


def test_an_approval_works_once_even_in_a_race(agent, open_agent, workspace):
    agent.law.enact("ask", "write")
    seq = agent.act("append_file", {"path": "log", "text": "line"}).seq

    def approve(owner):
        with suppress(InputError):
            return owner.approve(seq).status

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(approve, [open_agent() for _ in range(4)])).count("done") == 1
    assert (workspace / "log").read_text() == "line\n"


@pytest.mark.parametrize("event", ["time passes", "denied", "forbidden", "edited"])
def test_an_approval_covers_only_what_was_shown_and_is_still_lawful(
    agent, asked, workspace, clock, event
):
    {
        "time passes": lambda: clock.advance(hours=1),
        "denied": lambda: agent.deny(asked.seq),
        "forbidden": lambda: agent.law.enact("forbid", "delete"),
        "edited": lambda: (workspace / "a.txt").write_text("second"),
    }[event]()
    with suppress(InputError):
        agent.approve(asked.seq)
    assert agent.acts()[-1].status == ("failed" if event == "edited" else "denied")
    assert ((workspace / "a.txt").exists(), agent.pending()) == (True, [])


def test_only_so_many_wait(agent, workspace, monkeypatch, clock):
    monkeypatch.setattr(gate, "MAX_WAITING", 2)
    assert [agent.act("run", {"command": "ls"}).status for _ in range(3)] == [
        "pending",
        "pending",
        "denied",
    ]
    clock.advance(hours=1)
    assert agent.act("run", {"command": "ls"}).status == "pending"


@pytest.fixture
def decided(agent, asked, monkeypatch):
    """That deletion, approved by a process that died before it could act."""
    with monkeypatch.context() as patch:
        patch.setattr(Effector, "perform", lambda *_: None)
        return agent.approve(asked.seq)


def test_an_act_with_no_outcome_is_unknown_and_is_not_repeated(decided, open_agent, workspace):
    agent = open_agent()
    assert (agent.acts()[-1].status, agent.status().unknown) == ("unknown", 1)
    with pytest.raises(InputError, match="not repeated"):
        agent.approve(decided.seq)
    assert (agent.resume(), (workspace / "a.txt").exists()) == ([], True)


def test_the_effector_wants_a_signed_live_unused_decision(agent, decided, workspace, clock):
    effector, keys = Effector(agent.record, agent.tools, agent.vault), agent.gate.keys()
    by_the_agent = seals.seal(decided.approval, keys.about(decided.seq), agent.record.signer)
    for forged in (
        replace(decided, decision=None),
        replace(decided, decision=replace(decided.decision, approved=False)),
        replace(decided, intent=replace(decided.intent, args={"path": "*"})),
        replace(decided, approval=None),
        replace(decided, approval=by_the_agent),
    ):
        with pytest.raises(VerificationError):
            effector.perform(forged, keys, Place(workspace))
    assert (workspace / "a.txt").exists()
    effector.perform(decided, keys, Place(workspace))
    assert not (workspace / "a.txt").exists()
    with pytest.raises(VerificationError, match="has been used"):
        effector.perform(decided, keys, Place(workspace))
    clock.advance(hours=1)
    with pytest.raises(VerificationError, match="No live decision"):
        effector.perform(decided, keys, Place(workspace))


def test_forgetting_reaches_results_and_kept_copies(agent, workspace, write, home):
    write("work/a.txt", "the code is 77zebra")
    agent.act("read_file", {"path": "a.txt"})
    replaced = agent.act("write_file", {"path": "a.txt", "text": "nothing"})
    agent.forget(match="77zebra")
    assert not files_holding(home, "77zebra")
    with pytest.raises(InputError, match="No copy"):
        agent.undo(replaced.seq)
    assert agent.status().unknown == 0
    before = views(agent)
    agent.rebuild()
    assert views(agent) == before


def test_forgetting_a_note_erases_a_result_that_quoted_it(agent):
    seq = agent.remember("My locker code is 77zebra.")
    assert "77zebra" in agent.act("recall", {"query": "locker code"}).result
    agent.forget([seq])
    assert not files_holding(agent.home, "77zebra")


def test_a_reminder_is_given_once_when_it_is_due(agent, clock):
    assert (
        "19 June 2026 at 09:00"
        in agent.act("remind", {"when": "next Friday", "text": "bins"}).result
    )
    assert agent.act("remind", {"when": "whenever", "text": "x"}).status == "failed"
    assert agent.inbox() == []
    clock.advance(days=4)
    assert ([each.text for each in agent.inbox()], agent.inbox()) == (["bins"], [])


@pytest.mark.conformance
def test_every_kind_of_act_is_an_r7_document(agent, asked, shared):
    schema = json.loads((shared / "web4/r7-action-jsonld.schema.json").read_bytes())
    for path in ("a.txt", "gone", "../home"):
        agent.act("read_file", {"path": path})
    documents = [agent.r7(act) for act in agent.acts()]
    for document in documents:
        jsonschema.validate(document, schema)
    assert [each["result"]["status"] for each in documents] == [
        "pending",
        "success",
        "failure",
        "cancelled",
    ]
    assert Acts(agent.record).get(asked.seq).decision.law in documents[0]["rules"]["lawHash"]
