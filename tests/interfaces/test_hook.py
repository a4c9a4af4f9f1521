"""The inputs and answers here follow the hook types that Anthropic's agent SDK publishes."""

import json
import os
import subprocess
from functools import partial

import pytest
from support import files_holding, views

from sagekin import Place, Scope, Terms
from sagekin.actions.acts import Ruling
from sagekin.actions.guests import GuestAct, guest_usage
from sagekin.actions.law import rules
from sagekin.interfaces import claude_code
from sagekin.record import Draft
from sagekin.record.database import BUSY_SECONDS

LEFT = "left to Claude Code"


def payload(cwd, tool, args, event="PreToolUse", **more):
    common = {"session_id": "s", "transcript_path": "t.jsonl", "permission_mode": "default"}
    call = {"cwd": str(cwd), "tool_name": tool, "tool_input": args, "tool_use_id": "toolu_1"}
    return json.dumps(common | call | {"hook_event_name": event} | more)


@pytest.fixture
def verdict(home, workspace):
    """By default in a mode where Claude Code asks nobody, so that every ask of the law is made."""

    def rule(tool, sandboxed=False, mode="bypassPermissions", **args):
        sent = payload(workspace, tool, args, permission_mode=mode)
        call = claude_code.HookCall.read(sent.encode())
        with claude_code.overseeing(home) as oversight:
            answer = claude_code.answer(oversight, call, sandboxed=sandboxed)
        return answer["hookSpecificOutput"]["permissionDecision"] if answer else LEFT

    return rule


def test_the_law_rules_on_its_files(agent, home, workspace, verdict, write):
    agent.law.enact("forbid", "read", str(write("work/private/a.txt", "x").parent))
    write("b.txt", "x")
    (workspace / "out").symlink_to(workspace.parent)
    assert verdict("Read", file_path=f"{workspace}/a.py") == verdict("Grep", path="src") == LEFT
    assert verdict("Grep", pattern="x", glob="private/*") == "ask"
    assert verdict("Write", file_path=".claude/worktrees/one/a.py") == LEFT
    assert verdict("Bash", command="time out/b.txt") == "ask"
    assert verdict("Write", file_path=str(agent.skills.new("a", "b").folder / "SKILL.md")) == "deny"
    assert verdict("Edit", file_path="a.py", old_string="a", new_string="b") == LEFT
    assert verdict("Write", file_path=f"{workspace}/.claude/settings.json") == "ask"
    assert verdict("Read", file_path="../b.txt") == verdict("Glob", pattern="../*.txt") == "ask"
    assert verdict("Read", file_path="private/a.txt") == "deny"
    assert verdict("Read", file_path="out/b.txt") == verdict("Glob", pattern=f"{home}/*") == "deny"
    assert verdict("Bash", command=f"cat '{home}/owner.key'") == "deny"
    assert verdict("TodoWrite", todos=[]) == LEFT


def test_grants_bans_and_rates_cover_its_commands_and_servers(agent, verdict):
    agent.law.enact("forbid", "run", "rm")
    agent.law.enact("forbid", "mcp__mail__*")
    agent.law.enact("allow", "run", "git status", Terms(even_tainted=True))
    agent.law.enact("allow", "fetch", "docs.test", Terms(per_hour=2, even_tainted=True))
    assert verdict("Bash", command="ls; /bin/rm -r x") == verdict("mcp__mail__send") == "deny"
    assert verdict("Bash", command="git status") == verdict("mcp__git__log") == "ask"
    assert verdict("Bash", True, command="git status") == LEFT
    assert verdict("Bash", True, command="git status", dangerouslyDisableSandbox=True) == "ask"
    agent.law.enact("forbid", "write", "keep.txt")
    assert verdict("Bash", True, command="git status") == "ask"
    fetched = [verdict("WebFetch", url="https://docs.test/a") for _ in range(3)]
    assert fetched == [LEFT, LEFT, "ask"]


def test_a_starred_ban_holds_in_a_project_that_is_not_the_workspace(agent, home, tmp_path):
    agent.law.enact("forbid", "read", "*.pem")
    project = tmp_path / "project"
    call = claude_code.HookCall.read(payload(project, "Read", {"file_path": "s.pem"}).encode())
    with claude_code.overseeing(home, project) as oversight:
        answer = claude_code.answer(oversight, call, sandboxed=False)
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_sandboxed_command_asks_if_a_rule_keeps_back_a_file_anywhere(agent, verdict, write):
    private = write("private/n.txt", "x").parent
    command = f"grep -r x {private.parent}/work"
    agent.law.enact("allow", "run", "grep", Terms(even_tainted=True))
    assert verdict("Bash", True, command=command) == LEFT
    agent.law.enact("forbid", "read", str(private))
    assert verdict("Bash", True, command=command) == "ask"


def test_a_write_asks_if_programs_obey_the_file(verdict):
    protected = [".husky/pre-commit", ".vscode/tasks.json", "a/.IDEA/b", ".envrc", ".mcp.json"]
    protected += [".pre-commit-config.yaml", ".config/git/config", ".claude/worktrees/a/.npmrc"]
    ordinary = [".gitignore", ".github/a.yml", "husky/a", "a.profile", ".envrc.example"]
    assert {verdict("Write", file_path=path) for path in protected} == {"ask"}
    assert {verdict("Write", file_path=path) for path in ordinary} == {LEFT}


@pytest.mark.parametrize("mode", ["plan", "auto"])
def test_it_neither_skips_a_prompt_nor_asks_about_routine(verdict, monkeypatch, tmp_path, mode):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    routine = [
        ("Edit", {"file_path": "a.py"}),
        ("Write", {"file_path": "~/.claude/plans/a.md"}),
        ("Write", {"file_path": "~/.claude/projects/p/memory/MEMORY.md"}),
        ("Read", {"file_path": "~/.claude/projects/p/s/tool-results/1.txt"}),
        ("ExitPlanMode", {"planFilePath": f"{tmp_path}/.claude/plans/a.md"}),
        ("Bash", {"command": "ls -la"}),
        ("mcp__sagekin__recall", {"query": "bins"}),
    ]
    assert {verdict(tool, mode=mode, **args) for tool, args in routine} == {LEFT}
    assert verdict("Write", mode=mode, file_path="~/.claude/settings.json") == "ask"
    assert verdict("Read", mode=mode, file_path="~/.ssh/id_rsa") == "ask"
    assert verdict("Bash", mode=mode, command="sagekin approve 7") == "ask"


def test_where_claude_code_prompts_only_a_rule_adds_a_question(agent, home, verdict, write):
    asks = partial(verdict, mode="default")
    assert asks("Bash", command="npm test") == asks("WebFetch", url="https://a.test") == LEFT
    assert asks("mcp__git__log") == asks("Read", file_path=str(write("b.txt", "x"))) == LEFT
    assert asks("Bash", command=f"grep -r x {home.parent}") == asks("Grep", path="..") == "ask"
    assert asks("Bash", command=f"cat {home.parent}/*/agent.k?y") == "deny"
    agent.law.enact("ask", "run", "ls")
    agent.law.enact("forbid", "mcp__sagekin__*")
    assert (asks("Bash", command="ls"), asks("mcp__sagekin__recall")) == ("ask", "deny")
    shared = rules.plain("ask", "run", "npm", Terms(), Place(home, (), ()), agent.record.clock())
    agent.law.follow(rules.SocietyLaw(name="house", rules={1: shared}))
    assert asks("Bash", command="npm test") == "ask"


def test_a_ban_holds_for_any_tool_that_names_the_path_or_the_address(agent, verdict, write):
    secret = write("work/my papers/a.txt", "x")
    agent.law.enact("forbid", "read", str(secret.parent))
    agent.law.enact("forbid", "write", "keep.txt")
    agent.law.enact("forbid", "fetch", "bad.test")
    banned = [
        ("LSP", {"filePath": "my papers/a.txt"}),
        ("SendUserFile", {"files": ["b.txt", str(secret)]}),
        ("ReadMcpResourceTool", {"server": "fs", "uri": secret.as_uri()}),
        ("mcp__fs__read_multiple_files", {"paths": [str(secret)]}),
        ("mcp__browser__go", {"to": "https://bad.test/a"}),
        ("Monitor", {"ws": {"url": "wss://bad.test/feed"}}),
        ("Bash", {"command": "curl 'https://bad.test/a'"}),
        ("Bash", {"command": "cat 'my papers/a.txt'"}),
    ]
    assert [verdict(tool, mode="default", **args) for tool, args in banned] == ["deny"] * 8
    assert verdict("mcp__fs__touch", mode="default", path="keep.txt") == "ask"
    assert verdict("mcp__fs__touch", mode="default", path="b.txt") == LEFT
    assert verdict("Agent", prompt="my papers") == verdict("Bash", command="ls") == LEFT


def test_the_printed_settings_fail_closed(cli, agent):
    bare, boxed = cli("hook", "--settings").json, cli("hook", "--settings", "--sandboxed").json
    assert "sandbox" not in bare
    assert boxed["sandbox"] == {"enabled": True, "failIfUnavailable": True}
    [before] = bare["hooks"]["PreToolUse"][0]["hooks"]
    assert (before["onFailure"], before["timeout"] > BUSY_SECONDS) == ("block", True)


def test_the_printed_settings_govern_and_witness(cli, open_agent, home, tmp_path):
    open_agent().vault.keep("KEY", "hunter2hunter2", Scope(("run",)))
    hooks, project = cli("hook", "--settings").json["hooks"], tmp_path / "my project"

    def fire(event, *call, **more):
        return subprocess.run(
            ["sh", "-c", hooks[event][0]["hooks"][0]["command"]],
            input=payload(project, *call, event, **more),
            env=os.environ | {"CLAUDE_PROJECT_DIR": str(project)},
            capture_output=True,
            text=True,
        )

    call = ("Write", {"file_path": f"{project}/a.py", "content": "x" * 1990 + "hunter2hunter2"})
    assert fire("PreToolUse", *call).stdout.strip() == "{}"
    assert fire("PostToolUseFailure", *call, error="No space \ud83d").stdout.strip() == "{}"
    assert fire("PreToolUse", "Read", {}).returncode == 2
    agent = open_agent()
    [act] = agent.timeline(kinds=["guest-act"])
    assert (act.who, act.origin, act.status) == ("Claude Code", "peer", "allow")
    assert "It failed: No space" in cli("why", act.seq).out
    assert (files_holding(home, "hunter2"), agent.pending()) == ([], [])
    before = views(agent)
    agent.rebuild()
    assert views(agent) == before


@pytest.mark.parametrize("given", ["", "[]", '{"hook_event_name": "Stop"}'])
def test_it_blocks_when_it_cannot_rule(cli, agent, tmp_path, given):
    assert cli("hook", stdin=given).code == 2
    call = payload(tmp_path, "Read", {"file_path": "a"})
    (agent.home / "agent.key").write_text("damaged")
    assert cli("hook", stdin=call).code == cli("hook", "--home", tmp_path, stdin=call).code == 2


def test_an_act_dated_by_a_wrong_clock_hides_no_others_from_the_rate(agent, clock):
    for hours in (0, 0, -2, 2):
        clock.advance(hours=hours)
        agent.record.add(
            Draft(GuestAct("guest", "1", "Bash", {}, "run", Ruling("allow", "")), "peer")
        )
    assert guest_usage(agent.record, "run").uses_last_minute == 3
