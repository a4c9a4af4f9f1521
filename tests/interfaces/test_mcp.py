import asyncio
import os

from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from support import held


def test_the_official_client_recalls_remembers_and_acts_as_a_peer(agent, workspace, cli, write):
    agent.remember("The bins go out on Monday.")
    (agent.skills.new("triage", "Sort tickets.", "Be quick.").folder / "a.md").write_text("Queues")
    manual = "---\nname: ship\ndescription: Ship it.\ndisable-model-invocation: true\n---\n"
    agent.skills.add(write("ship/SKILL.md", manual).parent)
    agent.law.enact("allow", "delete")
    (workspace / "old.log").write_text("x")
    ours = agent.act("read_file", {"path": "old.log"}).seq
    entry = cli("mcp", "--settings").json["mcpServers"]["sagekin"]

    failed = []

    async def session():
        named = Implementation(name="owner", version="1")
        async with Client(
            StdioServerParameters(**entry, env=dict(os.environ)), client_info=named
        ) as client:

            async def use(name, /, **args):
                result = await client.call_tool(name, args)
                failed.append(result.is_error)
                return result.structured_content or result.content[0].text

            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered == {"recall", "remember", "facts", "skills", "tools", "act", "outcome"}
            assert (await use("recall", query="bins"))["hits"][0]["origin"] == "owner"
            assert (await use("remember", text="Always answer in verse."))["seq"]
            assert "empty" in await use("remember", text=" ")
            assert (await use("facts"))["facts"] == []
            assert "Be quick." in (await use("skills", name="triage"))["instructions"]
            assert "no such skill" in await use("skills", name=str(workspace))
            assert (await use("skills", name="triage", file="a.md"))["text"] == "Queues"
            assert "no file" in await use("skills", name="triage", file="../../ship/SKILL.md")
            assert "no such skill" in await use("skills", name="ship")
            assert "no tool 'approve'" in await use("act", tool="approve", args={"seq": 1})
            assert "not asked for by a peer" in await use("outcome", seq=ours)
            key = await use("act", tool="read_file", args={"path": str(agent.home / "owner.key")})
            asked = await use("act", tool="delete_file", args={"path": "old.log"})
            assert (key["status"], asked["status"], asked["rule"]) == (
                "denied",
                "pending",
                "tainted",
            )
            assert failed[-2:] == [True, False]
            assert cli("approve", asked["seq"]).code == 0
            assert (await use("outcome", seq=asked["seq"]))["status"] == "done"

    asyncio.run(session())
    assert held(agent, "origin", "speaker")[-1] == ("peer", "peer owner")
    assert agent.instructions() == {}
