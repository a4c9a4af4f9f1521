"""Commands in real bubblewrap, and Python in real Monty."""

import sys

import pytest

from sagekin.actions.tools import command, python, sandbox

needs_sandbox = pytest.mark.skipif(
    not sandbox.is_available(), reason="bubblewrap does not run here"
)


@pytest.fixture
def run(agent, workspace):
    agent.law.use_preset("trusting")
    return lambda line: agent.act("run", {"command": line})


@needs_sandbox
def test_only_the_workspace_is_writable_and_nothing_of_ours_is_seen(
    run, workspace, write, monkeypatch
):
    monkeypatch.setenv("SAGEKIN_API_KEY", "sk-private")
    outside = write("outside.txt", "private")
    (workspace / "link").symlink_to(outside)
    act = run(
        f"echo made > new; touch /usr/x /x; cat link {outside}; env; grep CapEff /proc/self/status"
    )
    assert (workspace / "new").read_text() == "made\n"
    assert act.result.count("Read-only") == 2
    assert "private" not in act.result
    assert "CapEff:\t0000000000000000" in act.result


@needs_sandbox
def test_a_home_inside_the_workspace_is_hidden_and_cannot_be_carried_off(tmp_path):
    from sagekin import Agent

    with Agent.open(tmp_path / "agents/ada") as agent:
        agent.set_profile(workspace=tmp_path)
        agent.law.use_preset("trusting")
        act = agent.act("run", {"command": "ls -A agents/ada; mv agents b; rm -rf agents/ada"})
        assert "agent.key" not in act.result
        assert (tmp_path / "agents/ada/agent.key").exists()
        assert agent.act("move_file", {"source": "agents", "target": "b"}).status == "denied"
        assert "agent.key" not in agent.act("search_files", {"pattern": "key"}).result


@needs_sandbox
def test_a_command_cannot_reach_a_server_on_this_machine(run, serve):
    seen = []
    port = serve(lambda request: seen.append(request) or (200, {}, b"")).rpartition(":")[2]
    act = run(f"bash -c 'echo GET / > /dev/tcp/127.0.0.1/{port}'")
    assert (act.status, "refused" in act.result, seen) == ("failed", True, [])


@needs_sandbox
@pytest.mark.parametrize(
    "line",
    [
        "/usr/bin/touch m",
        "env touch m",
        "sh -c 't\\ouch m'",
        "a=tou; ${a}ch m",
        "cp /bin/tou?h t; ./t m",
    ],
)
def test_a_forbidden_program_does_not_run_however_it_is_named(run, agent, workspace, line):
    agent.law.enact("forbid", "run", "touch")
    assert run(line).status in {"denied", "failed"}
    assert not (workspace / "m").exists()


@needs_sandbox
def test_rules_on_paths_bind_commands_too(run, agent, write):
    write("work/keys/a.pem", "private")
    ledger = write("work/ledger", "kept")
    agent.law.enact("forbid", "read", "*.pem")
    agent.law.enact("forbid", "write", "ledger")
    assert (
        "private"
        not in run("cat keys/*; mv keys/a.pem b; cat b; echo x > ledger; rm ledger").result
    )
    assert ledger.read_text() == "kept"


@needs_sandbox
@pytest.mark.parametrize(("line", "limit"), [("sleep 60 & sleep 60", "0.5 s"), ("yes", "bytes")])
def test_a_command_is_stopped_at_its_limits(run, monkeypatch, line, limit):
    monkeypatch.setattr(command, "SECONDS", 0.5 if "sleep" in line else 60)
    act = run(line)
    assert act.status == "failed"
    assert limit in act.result[-60:]


@needs_sandbox
def test_git_hooks_and_what_asks_are_frozen_unless_the_owner_approves(run, agent, write):
    files = [write(f"work/{name}", "") for name in (".git/hooks/pre-commit", "ledger")]
    agent.law.enact("ask", "write", "ledger")
    agent.law.enact("forbid", "run", "sh")
    line = "echo x | tee .git/hooks/pre-commit ledger"
    assert ("law show" in run(line).result, [file.read_text() for file in files]) == (
        True,
        ["", ""],
    )
    agent.law.use_preset("standard")
    agent.approve(run(line).seq)
    assert [file.read_text() for file in files] == ["x\n", "x\n"]


def test_with_no_sandbox_every_command_asks_and_says_why(cli, workspace):
    cli("law", "allow", "run", "echo")
    asked = cli("act", "run", "--args", '{"command": "echo hi"}', "--json", env={"PATH": ""})
    assert (asked.code, asked.json["rule"]) == (4, "no-sandbox")
    assert "no sandbox" in asked.json["reason"]
    assert cli("approve", asked.json["seq"], env={"PATH": ""}).out == "hi\n"


def test_python_changes_no_file(agent, write, workspace):
    file = write("work/a", "old")
    act = agent.act("python", {"code": "open('a', 'w').write('new')", "files": ["a"]})
    assert (act.status, file.read_text()) == ("failed", "old")


def test_python_gives_what_it_prints_and_its_last_value(agent):
    assert agent.act("python", {"code": "print('a')\n2 ** 10"}).result == "a\n1024"


@pytest.mark.parametrize(
    "code",
    [f"open({sys.executable!r}).read()", "import socket", "while True: pass", "'x' * 10**10", "("],
)
def test_python_reaches_nothing_and_is_bounded(agent, monkeypatch, code):
    monkeypatch.setattr(python, "SECONDS", 0.3)
    act = agent.act("python", {"code": code})
    assert (act.status, "Error" in act.result or "parsing" in act.result) == ("failed", True)
