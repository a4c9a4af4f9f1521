"""What the page rests on: conversations, uploads, the timeline and Markdown."""

import socket

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DONE, call, eventually, held, proposing, sent, views, zipped

from sagekin import InputError
from sagekin.interfaces.http import markdown


def test_an_old_conversation_is_found_and_continued_from_the_command_line(agent, clock, cli):
    agent.ask("The zymurgist lives by the river.")
    [old] = agent.conversations.newest()
    for number in range(3):
        clock.advance(days=1)
        agent.ask(f"Remark {number}.")
    agent.ask("And where is that?", conversation=old.id)
    assert "by the river" in agent.carrier.requests[-1].messages[0].content
    assert cli("conversations", "rename", old.id, "Local", "people").code == 0
    for words in ("Zymurgist", "local"):
        [found] = cli("conversations", "--search", words, "--json").json["conversations"]
        assert (found["id"], found["title"], found["messages"]) == (old.id, "Local people", 2)
    assert "no conversation 999" in cli("ask", "Hi", "--conversation", 999).err
    agent.forget(agent.conversations.messages(old.id))
    assert not any("Local" in (event.body or "") for event in agent.log(100))


def test_a_message_that_is_answered_again_is_kept_once_and_does_not_see_its_reply(open_agent):
    agent = open_agent("First try.", "Second try.")
    seq = agent.post("Name a colour.")
    assert agent.conversations.turns(seq)[0].reply is None
    agent.reply_to(seq), agent.reply_to(seq)
    [turn] = agent.conversations.turns(seq)
    assert (turn.reply.text, len(agent.carrier.requests[-1].messages)) == ("Second try.", 1)
    assert "colour" in sent(agent)
    with pytest.raises(InputError, match="not a message"):
        agent.reply_to(turn.reply_seq)


def test_a_token_that_cannot_read_reaches_only_its_own_conversations(agent, hosted):
    owner, guest = hosted(agent), {"Authorization": f"Bearer {agent.tokens.issue('guest')}"}
    ours = owner.post("/api/messages", json={"text": "My PIN is 4417."}).json()["conversation"]
    theirs = owner.post("/api/messages", json={"text": "Hi."}, headers=guest).json()["seq"]
    eventually(lambda: agent.conversations.turns(theirs)[0].reply)
    refused = [
        owner.get(f"/api/conversations/{ours}", headers=guest),
        owner.post(f"/api/messages/{ours}/retry", headers=guest),
        owner.post("/api/messages", json={"text": "And?", "conversation": ours}, headers=guest),
    ]
    assert [each.status_code for each in refused] == [404] * 3
    agent.ask("This must not fall into the guest's conversation.")
    assert agent.conversations.get(theirs).messages == 1
    pulse = owner.get("/api/pulse", headers=guest).json()
    assert {each["conversation"] for each in pulse["activities"]} <= {theirs}


def test_a_message_is_kept_once_and_its_turn_says_what_became_of_the_reply(
    open_agent, workspace, write, hosted
):
    write("work/a.txt", "")
    agent = open_agent(call("delete_file", path="a.txt"), DONE)
    owner, message = hosted(agent), {"text": "Delete a.txt.", "id": "12345678"}
    [seq] = {owner.post("/api/messages", json=message).json()["seq"] for _ in range(2)}

    def finish_is(wanted):
        return owner.get(f"/api/conversations/{seq}").json()["turns"][0]["finish"] == wanted

    eventually(lambda: finish_is("waiting"))
    [waiting] = agent.pending()
    agent.approve(waiting.act.seq)
    assert finish_is("paused")
    owner.post(f"/api/messages/{seq}/retry")
    eventually(lambda: finish_is("stop"))
    agent.forget([event.seq for event in agent.log(kinds=["reply"])])
    assert finish_is("forgotten")


def test_a_ticket_works_once(agent, hosted):
    owner = hosted(agent)
    bearing = {"Authorization": f"Bearer {owner.post('/api/tickets').json()['ticket']}"}
    assert owner.post("/api/sign-in", headers=bearing).json() == {"token": owner.token}
    assert owner.post("/api/sign-in", headers=bearing).status_code == 401


def test_an_upload_names_no_path_and_follows_edits_until_it_is_removed(agent, hosted, write):
    owner, secret = hosted(agent), write("secret.txt", "On the server.")

    def upload(files):
        form = [("file", pair) for pair in files.items()]
        return owner.post("/api/uploads", files=form, data={"modified": 10**12}).json()

    report = upload(
        {
            "Vault/Daily/a.md": b"The code is 1111.",
            "Vault/.obsidian/b.md": b"Hidden.",
            "Vault/more.zip": zipped({"c.txt": "Zipped."}),
            "Vault/film.mp4": b"\0\0",
            f"../../{secret}": b"Sent.",
        }
    )
    assert (report["imported"], report["ignored"], len(report["unread"])) == (3, 1, 1)
    assert secret.read_text() == "On the server."
    assert upload({"Vault/Daily/a.md": b"The code is 2222."})["superseded"] == 1
    assert sorted(held(agent, "text", "day"))[1] == ("The code is 2222.", "2001-09-09")
    listed = owner.get("/api/documents", params={"source": "upload:Vault"}).json()["documents"]
    assert [each["source"] for each in listed] == [
        *("upload:Vault/Daily/a.md", "upload:Vault/more.zip/c.txt")
    ]
    assert owner.post("/api/sources/refresh").status_code == 204
    owner.post("/api/sources/remove", json={"name": "upload:Vault"})
    assert held(agent) == ["Sent."]
    twins = [("file", ("a.txt", text)) for text in (b"One.", b"Two.")]
    assert owner.post("/api/uploads", files=twins).json()["imported"] == 2


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(agent, hosted):
    owner = hosted(agent)
    with socket.create_connection(("127.0.0.1", httpx.URL(owner.url).port)) as connection:
        head = f"Host: localhost\r\nAuthorization: Bearer {owner.token}\r\nContent-Length: {10**10}"
        connection.sendall(f"POST /api/uploads HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)
    assert owner.post("/api/uploads", content=iter([b"x"])).status_code == 411
    assert "multipart" in owner.post("/api/uploads", json={}).json()["error"]


def test_the_timeline_marks_and_finds_what_no_longer_holds(open_agent, workspace, write):
    agent = open_agent(proposing({"Öland": [("I", "lives in", "Öland")]}))
    agent.set_profile(zone="Asia/Tokyo")
    agent.remember("I live in Öland.", "2026-01-01T10:00:00+01:00")
    agent.dream()
    [fact] = agent.facts()
    agent.retract(fact.seq)
    for code in ("1111", "2222"):
        agent.import_paths(write("gate.md", f"The gate code is {code}."))
    act = agent.act("write_file", {"path": "a.txt", "text": "x"})
    said = agent.post("Hello, zymurgist.")

    def found(query, *fields):
        return [tuple(vars(each)[name] for name in fields) for each in agent.timeline(query)]

    assert found("gate code", "status") == [(None,), ("superseded",)]
    assert found("ÖLAND", "status", "kind") == [("retracted", "fact"), (None, "note")]
    assert found("oland live in", "time")[-1] == ("2026-01-01T18:00:00+09:00",)
    assert (found("value", "seq"), found("zymurgist", "conversation")) == ([], [(said,)])
    assert found("a.txt", "seq", "undoable") == [(act.seq, True)]
    agent.reinstate(fact.seq)
    before = views(agent)
    agent.rebuild()
    assert (agent.facts(), views(agent)) == ([fact], before)


def nodes(tree, depth=0):
    for node in (each for each in tree if not isinstance(each, str)):
        yield depth, *node[:2]
        yield from nodes(node[2], depth + 1)


MARKS = ["*", "**a ", "> ", "- ", "\n", "`", "```", "|-|\n", "<script>", "[a](", "![a](", ")", "a"]
MARKS += ["javascript:x", "https://a.test", "*a " * 99, " a*" * 99, "# ", "1. ", "<", ">"]


@given(st.lists(st.sampled_from(MARKS), max_size=40).map("".join))
def test_markdown_is_shallow_and_neither_runs_nor_loads_anything(text):
    for depth, tag, attributes in nodes(markdown.tree(text)):
        assert depth <= markdown.MAX_DEPTH
        assert tag not in {"script", "img"}
        assert attributes.get("href", "https://").startswith("https://")
