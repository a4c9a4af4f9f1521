"""Secrets, and replacing the signing key."""

import json

import jsonschema
import pytest
from support import DONE, call, files_holding

from sagekin import Agent, Scope, StorageError, VerificationError
from sagekin.record import Record

SECRET = 'hunter"2-pass'


def test_a_secret_reaches_no_prompt_and_no_file_of_the_home(
    agent, open_agent, workspace, write, home
):
    agent.vault.keep("PASS", SECRET, Scope(("run",)))
    file = write("work/a.txt", f"password={SECRET}")
    agent.remember(f"The password is {SECRET}")
    agent.import_paths(file)
    agent = open_agent(call("read_file", path="a.txt"), DONE, "Yes.")
    agent.ask(f"Is {SECRET} in a.txt?")
    assert agent.act("write_file", {"path": "a.txt", "text": SECRET[::-1]}).status == "pending"
    prompts = repr(agent.carrier.requests) + agent.pending()[0].preview
    assert "password={{secret:PASS}}" in prompts
    assert "2-pass" not in prompts
    assert not files_holding(home, "2-pass")
    agent.verify()


@pytest.mark.parametrize(
    "secret",
    ["k" + "3y" * 200, "first-long-line-of-it\nsecond-3y3y3y3y3y-line"],
    ids=["long", "lines"],
)
def test_no_part_of_a_secret_comes_out_of_a_search_or_a_key(agent, workspace, write, home, secret):
    agent.vault.keep("T", secret, Scope(("fetch",)))
    write("work/a", f"token={secret}")
    assert "token={{secret:T}}" in agent.act("search_files", {"pattern": "."}).result
    agent.act("fetch", {"url": "a.test", "headers": {secret: "x"}})
    assert not files_holding(home, "3y3y3y")


def test_writing_back_what_was_read_does_not_lose_a_secret(agent, workspace, write):
    agent.vault.keep("PASS", SECRET, Scope(("run",)))
    file = write("work/a", SECRET)
    act = agent.act(
        "write_file", {"path": "a", "text": agent.act("read_file", {"path": "a"}).result}
    )
    assert (act.status, file.read_text()) == ("failed", SECRET)


def test_a_secret_that_is_an_ordinary_word_breaks_nothing(agent, workspace, write):
    for number, word in enumerate(["document", workspace.parent.name]):
        agent.vault.keep(f"S{number}", word, Scope(("run",)))
    write("work/a", "text")
    assert agent.act("read_file", {"path": "a"}).result == "text"


def test_a_command_gets_only_the_secrets_that_are_lent_to_it(cli, workspace):
    cli("vault", "set", "MINE", "--tool", "run", stdin="abcdef; touch m\n")
    cli("vault", "set", "OTHER", "--tool", "fetch", stdin="ghijklmn")
    line = """printf %s "{{secret:MINE}}"'{{secret:MINE}}' | wc -c; echo "$MINE/$OTHER/" """
    seq = cli("act", "run", "--args", json.dumps({"command": line}), "--json").json["seq"]
    assert cli("approve", seq).out.split() == ["30", "{{secret:MINE}}//"]
    assert not (workspace / "m").exists()
    assert "abcdef" not in cli("vault", "list").out


def test_a_secret_that_the_record_holds_already_is_pointed_out(cli):
    seq = cli("remember", "My token is abc123xyz", "--json").json["seq"]
    assert f"forget {seq}" in cli("vault", "set", "T", "--tool", "run", stdin="abc123xyz").err


def test_a_secret_that_another_process_keeps_or_drops_counts_at_once(agent, open_agent):
    agent.remember("Nothing is secret yet.")
    open_agent().vault.keep("PASS", SECRET, Scope(("run",)))
    agent.remember(SECRET)
    assert "{{secret:PASS}}" in agent.record.last(1, "note")[0].body
    open_agent().vault.drop("PASS")
    agent.remember(SECRET)
    assert "2-pass" in agent.record.last(1, "note")[0].body


def test_a_damaged_vault_is_named(agent, home):
    agent.vault.keep("PASS", SECRET, Scope(("run",)))
    (home / "vault").write_bytes(b"junk")
    with pytest.raises(StorageError, match="vault"):
        agent.remember("Anything")


def test_after_rotation_it_is_the_same_agent_with_the_same_past(agent, open_agent, write, tmp_path):
    notes, other_process = write("notes.txt", "A private matter."), open_agent()
    agent.import_paths(notes)
    agent.forget(match="private")
    agent.vault.keep("PASS", SECRET, Scope(("run",)))
    agent.law.enact("forbid", "run")
    first, checkpoint, old_key = (
        agent.whoami(),
        agent.checkpoint(),
        (agent.home / "agent.key").read_text(),
    )
    second, third = agent.rotate_key(), agent.rotate_key()
    other_process.remember("Written by a process that had the first key.")

    assert third.lineage == (first.id, second.id)
    assert [each["parent"] for each in agent.lct()["lineage"]] == [first.id, second.id]
    assert old_key.split()[1] not in (agent.home / "agent.key").read_text()
    Agent.restore(agent.backup(tmp_path / "backup"), tmp_path / "moved")
    with Agent.open(tmp_path / "moved") as moved:
        moved.verify(checkpoint)
        assert moved.import_paths(notes).imported == 0
        assert list(moved.vault.scopes()) == ["PASS"]
        assert moved.check("run", {"command": "ls"}).verdict == "deny"
        moved.law.use_preset("cautious")

    (agent.home / "agent.key").write_text(old_key)
    with pytest.raises(VerificationError):
        open_agent().remember("Written by a thief of the first key.")
    with pytest.raises(VerificationError):
        open_agent().verify()


@pytest.mark.parametrize("commits", [False, True])
def test_a_crash_during_rotation_loses_no_key(agent, open_agent, monkeypatch, commits):
    rotate = Record.rotate

    def crash(record, key):
        if commits:
            rotate(record, key)
        raise KeyboardInterrupt

    monkeypatch.setattr(Record, "rotate", crash)
    with pytest.raises(KeyboardInterrupt):
        agent.rotate_key()
    agent = open_agent()
    agent.remember("Still here.")
    agent.verify()
    assert len(agent.whoami().lineage) == commits


@pytest.mark.conformance
def test_a_rotated_token_matches_web4s_schema(agent, shared):
    agent.rotate_key()
    jsonschema.validate(
        agent.lct(), json.loads((shared / "web4/lct-jsonld.schema.json").read_bytes())
    )
