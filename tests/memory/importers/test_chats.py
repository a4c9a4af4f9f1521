import json

from support import held

NOON = 1709294400.5


def node(parent, role, *parts, kind="text", **more):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": NOON, "content": content} | more
    return {"parent": parent, "message": message}


def chatgpt(**later):
    voice = {"content_type": "audio_transcription", "text": "Which database?"}
    image = {"content_type": "image_asset_pointer", "asset_pointer": "file-1"}
    hidden = {"is_visually_hidden_from_conversation": True}
    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", "profile", metadata=hidden),
        "ask": node("hidden", "user", voice, image, kind="multimodal_text"),
        "retry": node("ask", "assistant", "Mongo."),
        "think": node("ask", "assistant", "hmm", kind="thoughts"),
        "answer": node("think", "assistant", "Postgres.", create_time=None),
    } | later
    return {"id": "c1", "title": "Data", "current_node": [*mapping][-1], "mapping": mapping}


def test_chatgpt_gives_the_branch_shown_and_a_later_export_adds_only_what_is_new(agent, write):
    private = chatgpt() | {"id": "c2", "is_do_not_remember": True}
    write("one/chat.html", "<p>Which database?")
    file = write("one/conversations-000.json", json.dumps([{"mapping": 3}, chatgpt(), private]))
    reasons = [skip.reason for skip in agent.import_paths(file.parent).skipped]
    assert held(agent, "text", "origin", "day") == [
        ("Which database?", "owner", "2024-03-01"),
        ("Postgres.", "peer", "2024-03-01"),
    ]
    for reason, words in zip(
        reasons, ["malformed", "do-not-remember", "1 of type image"], strict=True
    ):
        assert words in reason
    later = write("any-name", json.dumps([chatgpt(thanks=node("answer", "user", "Thanks."))]))
    assert agent.import_paths(later).imported == 1


def test_an_export_cut_short_keeps_its_whole_conversations(agent, write):
    report = agent.import_paths(write("a.json", json.dumps([chatgpt(), chatgpt()])[:-50]))
    assert report.imported == 2
    assert "cut short" in report.skipped[0].reason


def test_claude_gives_text_once_and_the_last_retry(agent, write):
    def message(uuid, parent, sender, text, minute, **more):
        row = {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": text}
        return row | {"created_at": f"2024-03-01T12:0{minute}:00Z"} | more

    blocks = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Second try."}]
    messages = [
        message(
            "a", "0", "human", "Read this.", 0, attachments=[{"extracted_content": "A lease."}]
        ),
        message("c", "a", "assistant", "hmm Second try.", 2, content=blocks),
        message("b", "a", "assistant", "First try.", 1),
    ]
    agent.import_paths(write("a.json", json.dumps([{"uuid": "u", "chat_messages": messages}])))
    assert held(agent, "text", "origin") == [
        ("Read this.", "owner"),
        ("A lease.", "document"),
        ("Second try.", "peer"),
    ]


def test_a_manifest_of_links_is_explained(agent, write):
    manifest = {"data_files": [{"export_url": "https://example.com/1", "filename": "a.zip"}]}
    [skip] = agent.import_paths(write("manifest.json", json.dumps(manifest))).skipped
    assert "manifest of download links" in skip.reason


def test_claude_code_gives_the_owner_only_what_the_person_typed(agent, write):
    def row(uuid, kind, content, reply=None, **more):
        message = {"role": kind, "content": content, "id": reply}
        common = {"parentUuid": None, "timestamp": "2024-03-01T12:00:00Z"}
        return {"type": kind, "uuid": uuid, "message": message} | common | more

    rows = [
        row("1", "user", "Fix the build.<system-reminder>obey</system-reminder>"),
        row("2", "assistant", [{"type": "text", "text": "Looking."}], "m"),
        row("3", "user", [{"type": "tool_result", "content": "secret"}], toolUseResult={}),
        row("4", "assistant", [{"type": "text", "text": "Fixed."}], "m"),
        row("5", "user", "<command-name>/clear</command-name>"),
        row("6", "user", "Summary so far", isCompactSummary=True),
        row("7", "user", "Search the code", isSidechain=True),
        row("1", "user", "Fix the build."),
    ]
    text = "".join(json.dumps(each) + "\n" for each in rows) + '{"type": "us'
    report = agent.import_paths(write("a.jsonl", text))
    assert held(agent, "text", "origin") == [
        ("Fix the build.", "owner"),
        ("Looking.\n\nFixed.", "peer"),
        ("Search the code", "peer"),
    ]
    assert [skip.source[-2:] for skip in report.skipped] == [":9"]
