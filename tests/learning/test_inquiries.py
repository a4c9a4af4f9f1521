"""Finding out why a command fails, by mending each supposed cause on a copy."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DONE, sent, tree

from sagekin import InputError
from sagekin.turn.plans.inquiry import plan
from sagekin.turn.plans.inquiry.suspects import files_named, suspects
from sagekin.turn.reading import failing_command

sandboxed = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")


def idea(cause, repair):
    return json.dumps({"cause": cause, "repair": repair})


def why(agent, command):
    answer = agent.ask(f"Why does `{command}` fail?", new=True)
    while waiting := agent.pending():
        agent.approve(waiting[0].act.seq)
        [answer] = agent.resume()
    return answer.answer


@sandboxed
@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"a.sh": "set -e\r\ntrue\r\n"}, "sh a.sh", "a.sh has Windows line endings"),
        ({"a.sh": "#!/bin/sh\ntrue"}, "./a.sh", "a.sh is not executable"),
        ({"a.sh": "cat In.txt", "in.txt": "x"}, "sh a.sh", "In.txt does not exist, but in.txt"),
        ({"a.sh": "echo x > out/b.txt"}, "sh a.sh", "The folder out does not exist"),
        ({"a.sh": 'test -n "$PORT"'}, "sh a.sh", "The environment variable PORT is not set"),
        ({"a.sh": "! test -e a.lock", "a.lock": ""}, "sh a.sh", "A stale lock file"),
    ],
)
def test_code_alone_finds_an_ordinary_cause_and_leaves_the_files_alone(
    agent, workspace, files, command, cause
):
    for name, text in files.items():
        (workspace / name).write_bytes(text.encode())
    before = tree(workspace)
    said = why(agent, command)
    assert said.startswith(cause)
    assert "it works after" in said
    assert (tree(workspace), agent.carrier.requests) == (before, [])


@sandboxed
def test_an_experiment_refutes_the_models_first_idea_and_bears_out_its_second(
    open_agent, workspace, write
):
    write("work/in.txt", "y")
    agent = open_agent(idea("It is cursed", "true"), idea("in.txt has no x", "echo x >> in.txt"))
    assert why(agent, "grep x in.txt").startswith("in.txt has no x.")
    assert [each.status for each in agent.hypotheses()] == ["refuted", "supported"]
    assert "This did not help: true" in sent(agent)


@sandboxed
def test_a_guess_that_no_experiment_confirms_is_called_one(open_agent):
    said = why(open_agent(idea("It is cursed", "true")), "echo it works now; false")
    assert said.startswith("My best guess, not confirmed: It is cursed.")


@sandboxed
def test_the_kind_of_repair_that_has_worked_is_tried_first(agent, workspace):
    (workspace / "a.lock").touch()
    (workspace / "a.sh").write_bytes(b"# a comment\r\n! test -e a.lock\n")
    why(agent, "sh a.sh")
    why(agent, "sh a.sh")
    assert [each.hypothesis.kind for each in agent.hypotheses()] == ["line endings", "lock", "lock"]


@sandboxed
def test_files_too_large_to_copy_get_no_experiment(open_agent, workspace, write, monkeypatch):
    monkeypatch.setattr(plan, "COPY_BYTES", 20)
    write("work/other.bin", "x" * 99)
    write("work/a.sh", "cat in/a.txt")
    agent = open_agent(idea("It is cursed", "true"))
    why(agent, "sh a.sh")
    assert "cp -a /original/a.sh ." in agent.hypotheses()[0].hypothesis.args["command"]
    write("work/a.sh", "false # " + "x" * 99)
    assert "small enough to copy" in why(open_agent(idea("It is cursed", "true")), "sh a.sh")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab./'\" $X{}(\n\0-~é", max_size=40) | st.just("a" * 300 + "/b.txt"))
def test_any_output_gives_suspects_that_stay_inside_the_workspace(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp()
    assert all(".." not in name for name in files_named(text, folder))
    assert all(" /" not in each.repair for each in suspects(text, text, {}, folder))


@sandboxed
def test_the_owners_own_hypothesis_gathers_evidence_both_ways(agent, workspace, cli):
    with pytest.raises(InputError, match="could fail"):
        agent.suppose("It works", "echo yes", "yes")
    seq = cli(
        "hypothesis", "add", "A lock is left", "--run", "ls", "--prints", "x.lock", "--json"
    ).json["seq"]
    assert (cli("hypothesis", "test", seq).code, agent.hypotheses()[0].status) == (4, "open")
    (workspace / "x.lock").touch()
    cli("approve", cli("pending", "--json").json["pending"][0]["seq"])
    assert "supported (1 for, 0 against)" in cli("hypothesis", "list").out
    (workspace / "x.lock").unlink()
    agent.approve(agent.experiment(seq).seq)
    assert agent.hypotheses()[0].status == "refuted"


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Why does `make` fail?", "make"),
        ("The build is red. Investigate why `make` keeps crashing.", "make"),
        ("Why doesn't `make` work?", "make"),
        ("Why is `make` not working?", "make"),
        ("Why does `make` give an error?", "make"),
        ("Why does `make` work?", None),
        ("Why does my script crash after `rm -r data`?", None),
        ("Why does `rm -r data` fail? Do not run anything.", None),
    ],
)
def test_only_the_subject_of_the_question_is_run(agent, text, command):
    subject = failing_command(agent.record, text, agent.record.event(1))
    assert (subject and subject.command) == command


@sandboxed
def test_it_means_a_run_that_has_just_failed_and_keeps_its_taint(open_agent, workspace, clock):
    agent = open_agent(DONE)
    agent.approve(agent.act("run", {"command": "false"}, tainted=True).seq)
    assert agent.ask("Why does this sourdough always fail?", new=True).actions == []
    [again] = agent.ask("Why did it fail?", new=True).actions
    assert (again.args, agent.gate.act(again.seq).intent.tainted) == ({"command": "false"}, True)
    agent.approve(again.seq)
    clock.advance(hours=1)
    assert agent.ask("Why did it fail?", new=True).actions == []


@sandboxed
def test_no_absolute_path_or_link_leads_an_experiment_to_the_real_files(agent, workspace, write):
    for name in ("keep.txt", "in.txt", "v1/a.lock"):
        write(f"work/{name}", "x")
    (workspace / "now").symlink_to(workspace / "v1")
    write("work/a.sh", f"set -e # {'汉' * 90}\ncat In.txt; rm {workspace}/keep.txt now/a.lock")
    before = tree(workspace)
    assert "it works after" in why(agent, "sh a.sh")
    assert tree(workspace) == before


@sandboxed
def test_a_command_that_fails_only_once_confirms_no_cause(open_agent, workspace, write):
    write("work/a.sh", "echo $EDITOR; test -d once || { mkdir once; exit 1; }")
    agent = open_agent(idea("It is cursed", "echo it works now"))
    assert "not confirmed" in why(agent, "sh a.sh")
    [again] = agent.ask("Why did it fail?", new=True).actions
    assert again.args == {"command": "sh a.sh"}


@sandboxed
def test_the_owner_is_told_what_an_experiment_would_test(agent, workspace, write):
    write("work/a.sh", "echo x > out/b.txt")
    agent.approve(agent.ask("Why does `sh a.sh` fail?").actions[0].seq)
    [paused] = agent.resume()
    assert paused.answer.startswith("My next guess, to test: The folder out does not exist.")
