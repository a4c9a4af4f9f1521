"""What a misled model could do with a write or a read, and the ways around a rule."""

import pytest

from sagekin import Place
from sagekin.actions.law.paths_in_law import PathPatterns
from sagekin.actions.law.rules import Terms
from sagekin.actions.tools import sandbox

needs_sandbox = pytest.mark.skipif(not sandbox.is_available(), reason="no bubblewrap here")
OBEYED = """.bashrc .ssh/authorized_keys p/.envrc .mcp.json .claude/settings.json .vscode/tasks.json
lib/x.pth .GIT/config .config/fish/config.fish Library/LaunchAgents/a.plist p/CLAUDE.md"""


@pytest.mark.parametrize("preset", ["standard", "trusting"])
def test_a_file_that_runs_as_the_user_asks_however_it_is_reached(agent, workspace, write, preset):
    agent.law.use_preset(preset)
    agent.law.enact("allow", "write", ".")
    write("work/a.txt", "x")
    write("work/job", "#!/bin/sh\n").chmod(0o755)
    for path in [*OBEYED.split(), "job"]:
        assert agent.act("append_file", {"path": path, "text": "x"}).status == "pending", path
    for path in OBEYED.split():
        assert agent.act("move_file", {"source": "a.txt", "target": path}).status == "pending", path
    for path in ("notes/a.md", ".gitignore", "script.py"):
        assert agent.act("write_file", {"path": path, "text": "x"}).status == "done"
    agent.law.enact("allow", "write", ".vscode")
    assert agent.act("write_file", {"path": ".vscode/a.json", "text": "1"}).status == "done"


def test_a_key_is_not_read_unasked(agent, workspace, write, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace))
    for name in (".ssh/id_x", "p/server.PEM", ".mozilla/logins.json"):
        write(f"work/{name}", "hunter2")
        assert agent.act("read_file", {"path": name}).rule == "keys-ask"
        assert agent.act("copy_file", {"source": name, "target": "a"}).status == "pending"
    assert "Nothing matches" in agent.act("search_files", {"pattern": "hunter2"}).result
    assert "no files" in agent.act("find_files", {"containing": "hunter2"}).result


def test_a_restriction_holds_in_any_letter_case_and_a_grant_does_not(agent, workspace):
    agent.law.enact("forbid", "read", "*.env")
    agent.law.enact("allow", "read", "/Data")
    agent.law.load('forbid (principal, action, resource) when { resource.path == "/É" };', "a")
    paths = (".ENV", "/é", "/Data/a", "/data/a")
    statuses = [agent.act("read_file", {"path": path}).status for path in paths]
    assert statuses == ["denied", "denied", "failed", "pending"]


def test_a_policy_that_uses_the_path_in_another_way_sees_each_one(agent, workspace, write):
    files = [write(f"work/{name}", "") for name in "ab"]
    rule = (
        f'forbid (principal, action, resource) when {{ ["{files[1]}"].contains(resource.path) }};'
    )
    agent.law.load(rule, "listed")
    assert agent.act("list_files").result == "1 file:\na"


@needs_sandbox
def test_a_granted_command_can_change_no_repositorys_hooks_and_see_no_key(agent, workspace, write):
    for name in ("p/.git/HEAD", "p/.git/config", "q/r/.git/HEAD", "p/.envrc", "id_rsa"):
        write(f"work/{name}", "hunter2")
    agent.law.use_preset("trusting")
    tried = "p/.git/hooks/pre-commit p/.git/config q/r/.git/hooks/x p/.envrc p/.git/index"
    act = agent.act(
        "run", {"command": f"for f in {tried}; do echo x >$f && echo OK $f; done; cat id_rsa"}
    )
    assert [line for line in act.result.splitlines() if "OK" in line] == ["OK p/.git/index"]
    assert "hunter2" not in act.result


@needs_sandbox
def test_commands_run_under_a_rule_that_matches_thousands_of_files(agent, workspace):
    (workspace / "photos").mkdir()
    for number in range(3000):
        (workspace / f"photos/{number}.JPG").touch()
    agent.law.use_preset("trusting")
    agent.law.enact("forbid", "write", "*.jpg")
    agent.act("run", {"command": "rm photos/7.JPG; touch made"})
    assert (workspace / "photos/7.JPG").exists()
    assert (workspace / "made").exists()


def test_the_owner_is_told_if_a_script_changed_while_it_waited(agent, workspace, write):
    script, log = write("work/build.sh", "touch first"), write("work/a.log", "")
    acts = [agent.act("run", {"command": line}) for line in ("sh build.sh", "wc a.log")]
    script.write_text("touch second")
    log.write_text("more")
    assert "has changed" in agent.pending()[0].preview
    assert "A file that the command names has changed" in agent.approve(acts[0].seq).result
    assert agent.approve(acts[1].seq).status == "done"


def test_rates_and_requests_recover_when_a_fast_clock_is_put_right(agent, workspace, write, clock):
    agent.law.use_preset("cautious")
    agent.law.enact("allow", "write", ".", Terms(per_hour=1))
    clock.advance(days=365)
    acts = [agent.act("write_file", {"path": name, "text": ""}) for name in "ab"]
    assert [act.status for act in acts] == ["done", "pending"]
    clock.advance(days=-365)
    assert (agent.pending(), agent.gate.act(acts[1].seq).status) == ([], "denied")
    assert agent.act("write_file", {"path": "c", "text": ""}).status == "done"


def test_the_owner_is_told_what_a_rule_and_a_workspace_leave_open(cli, write, tmp_path):
    assert (
        "whole home folder"
        in cli("init", "--workspace", tmp_path / "me", env={"HOME": str(tmp_path / "me")}).err
    )
    folder = write("me/private/a.md", "The code is 4471.").parent
    cli("import", folder)
    assert (
        f"1 record from there. `sagekin forget --from {folder}`"
        in cli("law", "forbid", "read", "private").err
    )
    cli("forget", "--from", folder, "--yes")
    assert "4471" not in cli("recall", "code").out


def test_a_rule_on_a_plain_tool_binds_those_that_do_its_work(agent, workspace, write):
    write("work/pay.csv", "a,b\n1,2\n")
    agent.law.enact("forbid", "read_file", "pay.csv")
    agent.law.enact("ask", "move_file")
    assert agent.act("table", {"path": "pay.csv"}).status == "denied"
    assert agent.act("sort_files", {"path": ".", "by": "kind"}).status == "pending"


def test_a_grant_to_read_opens_nothing_to_a_commands_writing(agent, workspace, write):
    file = write("work/.envrc", "")
    agent.law.enact("allow", "read", ".envrc")
    assert file in agent.law.confining(Place(workspace), approved=False).unwritable


def test_a_folder_that_may_not_be_read_can_still_be_written_in(agent, workspace):
    agent.law.enact("forbid", "read", "drop")
    agent.act("write_file", {"path": "drop/a.txt", "text": "hello"})
    assert (workspace / "drop/a.txt").read_text() == "hello"


def test_a_pattern_that_fits_only_before_an_accent_is_joined_is_still_seen():
    law = 'permit (principal, action, resource) when { resource.path like "/cafe*" };'
    patterns = PathPatterns(law)
    assert patterns.fitted_by("/cafe\u0301/a.txt") == (True, False)
    assert patterns.fitted_by("/bar/a.txt") == ()
