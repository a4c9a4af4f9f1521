"""Tools from real MCP servers and from plugins."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import files_holding, free_port

from sagekin import InputError, Scope, Server, ToolError

FIXTURE = (sys.executable, str(Path(__file__).with_name("mcp_fixture.py")))


def test_git_tools_go_through_the_gate(cli, workspace):
    subprocess.run(["git", "init", "--quiet", workspace], check=True)
    (workspace / "new.txt").touch()
    assert (
        "git_status" in cli("tools", "add", "git", "--", sys.executable, "-m", "mcp_server_git").out
    )
    (workspace / "mcp_server_git.py").write_text("raise SystemExit('The agent wrote this.')")
    status = ("act", "git_status", "--args", f'{{"repo_path": "{workspace}"}}')
    assert cli(*status).code == 4
    cli("law", "allow", "git_status")
    assert "new.txt" in cli(*status).out
    malformed = cli("act", "git_status")
    assert (malformed.code, "repo_path" in malformed.err) == (2, True)
    cli("tools", "remove", "git")
    assert cli(*status).code == 2


def test_a_server_gets_its_secret_and_outlives_a_hang_and_a_crash(agent, home):
    agent.vault.keep("T", "swordfish", Scope(("x",)))
    agent.tools.add_server(Server("x", FIXTURE, env={"TOKEN": "{{secret:T}}"}, seconds=10))
    agent.law.enact("allow", "x_*")
    assert "out of cheese" in agent.act("x_crash").result
    assert "did not answer in time" in agent.act("x_hang").result
    assert agent.act("x_echo", {"text": "hi"}).result == "hi {{secret:T}}"
    assert not files_holding(home, "swordfish")


def test_an_error_reply_fails_the_act_and_leaves_the_server_running(agent):
    agent.tools.add_server(Server("x", FIXTURE))
    agent.law.enact("allow", "x_*")
    before, refused = agent.act("x_pid").result, agent.act("x_refuse")
    assert (refused.status, "-32602: No such city." in refused.result) == ("failed", True)
    assert int(agent.act("x_pid").result) == int(before)


def test_links_and_structured_content_reach_the_model_once(agent):
    agent.tools.add_server(Server("x", FIXTURE))
    agent.law.enact("allow", "x_*")

    def shown(data, *parts):
        content = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
        result = {"content": content, "structuredContent": data}
        return agent.act("x_reply", {"result": result}).result

    link = {"type": "resource_link", "name": "Plan", "uri": "file:///plan.md"}
    assert shown(None, link) == "(resource_link Plan file:///plan.md)"
    assert shown({"city": "東京"}) == '{"city": "東京"}'
    assert shown({"city": "東京"}, "Found one.") == 'Found one.\n{"city": "東京"}'
    assert shown({"a": 1}, '{"a":1}') == '{"a":1}'
    assert shown({"result": [1, 2]}, "1", "2") == "1\n2"
    assert shown({"content": "Buy tea"}, "Buy tea") == "Buy tea"
    long = "word " * 30
    assert shown({"text": long, "n": 1}, long) == long + '\n{"text": "(the text above)", "n": 1}'
    image = {"type": "image", "mimeType": "image/png", "data": "QUJD"}
    assert shown({"content": [image]}, image) == "(image)"
    assert "QUJD" not in shown({"png": "QUJD", "n": 1}, image) + shown({"all": [image]}, "One.")


@pytest.mark.parametrize("code", ["import time; time.sleep(60)", "raise SystemExit('no')"])
def test_a_server_that_does_not_start_is_not_added(agent, code):
    with pytest.raises(ToolError, match="The MCP server x"):
        agent.tools.add_server(Server("x", (sys.executable, "-c", code), seconds=1))
    with pytest.raises(InputError, match="no server"):
        agent.tools.remove_server("x")


def test_a_server_over_http(agent):
    port = free_port()
    with subprocess.Popen([*FIXTURE, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            agent.tools.add_server(Server("x", url=f"http://127.0.0.1:{port}/mcp"))
            assert agent.approve(agent.act("x_echo", {"text": "hi"}).seq).result == "hi"
        finally:
            server.kill()
    assert agent.approve(agent.act("x_echo", {"text": "hi"}).seq).status == "failed"


def test_a_plugins_tool_is_governed_and_a_broken_one_is_named(cli, write):
    write("site/dice-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dice\nVersion: 1\n")
    write(
        "site/dice-1.dist-info/entry_points.txt",
        "[sagekin.tools]\ndie = dice:Die\nbad = dice:No\n",
    )
    module = write(
        "site/dice.py",
        "class Die:\n"
        "    name, description, effect, parameters = 'roll', 'Roll a die.', 'outward', {}\n"
        "    def run(self, args, place): return str(8 // args['by'])\n",
    )
    env = {"PYTHONPATH": str(module.parent)}
    asked = cli("act", "roll", "--args", '{"by": 2}', "--json", env=env)
    assert (asked.code, "plugin bad" in asked.err) == (4, True)
    assert cli("approve", asked.json["seq"], env=env).out == "4\n"
    cli("law", "allow", "roll", env=env)
    assert "ZeroDivisionError" in cli("act", "roll", "--args", '{"by": 0}', env=env).err
