"""Exports of ChatGPT and Claude, and transcripts of Claude Code.

The person's turns have the origin `owner`. The other assistant is a `peer`: its words can be
found, but they are not the owner's.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sagekin.errors import InputError
from sagekin.language.excerpts import pieces
from sagekin.memory.importers.jsons import first_row, is_array, json_items, json_lines, opening
from sagekin.memory.importers.prose import MAX_PARAGRAPH
from sagekin.memory.importers.protocol import Entry, Skipped, Source
from sagekin.memory.importers.rows import is_row
from sagekin.record import Origin

Json = Mapping[str, Any]
Unknown = Counter[str]
_MALFORMED = (KeyError, TypeError, AttributeError, ValueError, InputError)
_NOT_SPEECH = {"user_editable_context", "model_editable_context", "thoughts", "reasoning_recap"}
_NOT_SPEECH |= {"thinking", "redacted_thinking", "tool_use", "tool_result"}
_CHATGPT_VOICES: dict[str, tuple[Origin, str]] = {
    "user": ("owner", "user"),
    "assistant": ("peer", "ChatGPT"),
}
_MARKER = re.compile(
    r" ?\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]| ?【\d[^【】]*†[^【】]*】"
)
# Claude Code puts these in `user` rows, though the person did not type them.
_WRAPPER = re.compile(
    r"<((?:command|local-command|bash|ide|task|system|user-prompt)[-_][\w-]+)>.*?(?:</\1>|\Z)"
    r"|\[Request interrupted by user[^\[\]]*\]",
    re.S,
)


def _time(source: Source, value: object) -> datetime | None:
    return source.time(value) if value else None


def _branch(last: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The ids from the root to `last`. Other branches are edits and retries."""
    path: dict[str, None] = {}
    while last is not None and last in parents and last not in path:
        path[last] = None
        last = parents[last]
    return list(path)[::-1]


def _spoken(blocks: list[Json], unknown: Unknown) -> str:
    kinds = [str(block.get("type")) for block in blocks]
    unknown.update(kind for kind in kinds if kind != "text" and kind not in _NOT_SPEECH)
    return "\n\n".join(block["text"] for block in blocks if block.get("type") == "text").strip()


def _report(source: Source, unknown: Unknown) -> Iterator[Skipped]:
    for kind, count in sorted(unknown.items()):
        yield Skipped(source.name, f"{count} of type {kind}, which holds no speech that is read")


def _unmarked(marker: re.Match[str]) -> str:
    """A citation goes, and an entity such as ["city", "Lyon"] stands for its name."""
    named = re.match(r' ?\ue200\w*entity\ue202\["[^"]*", ?"([^"]*)"', marker[0])
    return " " * marker[0].startswith(" ") + named[1] if named else ""


def _chatgpt(source: Source, chat: Json, unknown: Unknown) -> Iterator[Entry]:
    nodes = chat["mapping"]
    parents = {key: node.get("parent") for key, node in nodes.items()}
    last = chat.get("current_node")
    time = _time(source, chat.get("create_time"))
    thread = f"chatgpt:{chat.get('id') or chat.get('conversation_id') or chat['create_time']}"
    for key in _branch(last if last in nodes else next(reversed(nodes), None), parents):
        if not (message := nodes[key].get("message")):
            continue
        content, role = message["content"], message["author"]["role"]
        kind = content["content_type"]
        hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if hidden or kind in _NOT_SPEECH or role == "system":
            continue
        if kind not in {"text", "multimodal_text", "code"}:
            unknown[kind] += 1
            continue
        texts = [content.get("text")]
        for part in content.get("parts") or []:
            texts.append(part if isinstance(part, str) else part.get("text"))
            if texts[-1] is None:
                unknown[str(part.get("content_type"))] += 1
        time = _time(source, message.get("create_time")) or time
        if text := "\n\n".join(filter(None, texts)).strip():
            origin, speaker = _CHATGPT_VOICES.get(role, ("tool", "tool"))
            entry = Entry(text, origin, speaker, chat.get("title"), time, thread, key)
            seen = _MARKER.sub(_unmarked, text).strip()
            yield from (
                [entry]
                if seen == text
                else [replace(entry, text=seen, as_written=(text,))] * bool(seen)
            )


def _claude(source: Source, chat: Json, unknown: Unknown) -> Iterator[Entry]:
    messages = {message["uuid"]: message for message in chat["chat_messages"]}
    parents = {key: message.get("parent_message_uuid") for key, message in messages.items()}
    order = list(messages)
    if any(parent in messages for parent in parents.values()):
        answered = set(parents.values())
        leaves = [key for key in reversed(order) if key not in answered]
        newest = max(leaves or order, key=lambda key: messages[key].get("created_at") or "")
        order = _branch(newest, parents)
    for key in order:
        message = messages[key]
        time = _time(source, message.get("created_at") or chat.get("created_at"))
        place = (chat.get("name") or None, time, f"claude:{chat['uuid']}", key)
        text = _spoken(message.get("content") or [], unknown) or (message.get("text") or "").strip()
        if text and message["sender"] == "human":
            yield Entry(text, "owner", "user", *place)
        elif text:
            yield Entry(text, "peer", "Claude", *place)
        for attachment in message.get("attachments") or []:
            if attached := (attachment.get("extracted_content") or "").strip():
                yield Entry(attached, "document", None, *place)


def _claude_project(source: Source, project: Json, unknown: Unknown) -> Iterator[Entry]:
    name, thread = project.get("name") or None, f"claude-project:{project['uuid']}"
    made = _time(source, project.get("created_at"))
    for said in filter(None, map(project.get, ("description", "prompt_template"))):
        yield Entry(said, "document", None, name, made, thread)
    for document in project["docs"]:
        title, time = (
            f"{name} / {document.get('filename')}",
            _time(source, document.get("created_at")),
        )
        for piece in filter(str.strip, pieces(document.get("content") or "", MAX_PARAGRAPH)):
            yield Entry(piece.strip(), "document", None, title, time or made, thread)


def _claude_memories(source: Source, memories: Json, unknown: Unknown) -> Iterator[Entry]:
    texts = [memories["conversations_memory"], *(memories.get("project_memories") or {}).values()]
    for piece in filter(str.strip, (piece for e in texts for piece in pieces(e, MAX_PARAGRAPH))):
        yield Entry(piece.strip(), "peer", "Claude", "What Claude remembered")


@dataclass(frozen=True)
class Export:
    """Conversations, known by a key that each of them has, and the bracket that follows it."""

    name: str
    key: str
    bracket: str
    turns: Callable[[Source, Json, Unknown], Iterator[Entry]]
    supersedes: bool = False
    beside: str = ""
    """Another key that it must have."""

    def recognises(self, source: Source) -> bool:
        marker = rf'(?<!\\)"{self.key}"\s*:\s*{re.escape(self.bracket)}'.encode()
        alone = source.suffix == ".json" and opening(source).startswith(b"{")
        conversations = is_array(source) or (alone and not is_row(first_row(source)))
        return (
            conversations
            and self.beside in source.start
            and bool(re.search(marker, opening(source)))
        )

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        unknown: Unknown = Counter()
        for number, chat in enumerate(json_items(source), 1):
            try:
                if chat.get("is_do_not_remember"):
                    yield source.skip(f"conversation {number}", "it is marked do-not-remember")
                else:
                    yield from list(self.turns(source, chat, unknown))
            except _MALFORMED as error:
                yield source.skip(f"conversation {number}", f"it is malformed ({error!r})")
        yield from _report(source, unknown)


CHATGPT = Export("ChatGPT exports", "mapping", "{", _chatgpt)
CLAUDE = Export("Claude exports", "chat_messages", "[", _claude)
CLAUDE_PROJECTS = Export("Claude projects", "docs", "[", _claude_project, beside="prompt_template")
CLAUDE_MEMORIES = Export("Claude memories", "conversations_memory", '"', _claude_memories)


class ClaudeManifest:
    """Recent Claude exports first arrive as a list of links."""

    supersedes = False

    def recognises(self, source: Source) -> bool:
        link = re.search(rb'"\w{0,40}(?:url|link)\w{0,40}"\s*:\s*"https:', opening(source), re.I)
        archives = re.search(rb"\.zip|export|download", opening(source), re.I)
        return source.suffix == ".json" and bool(link and archives)

    def read(self, source: Source) -> Iterator[Entry]:
        raise InputError(
            "this is an export's manifest of download links, not the export; open its links in "
            "a browser, and import the conversations zip that they give"
        )


class ClaudeCode:
    name = "Claude Code transcripts"
    supersedes = False

    def recognises(self, source: Source) -> bool:
        keys = rb'(?<!\\)"(?:parentUuid|leafUuid|sessionId|isSidechain)"\s*:'
        rows = opening(source).startswith(b"{") and not is_row(first_row(source))
        return bool(rows and re.search(keys, opening(source)))

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        unknown: Unknown = Counter()
        seen: set[str] = set()
        # One reply spans several rows, so a turn is held until a row of another one comes.
        held: list[Entry] = []
        held_id = None
        for number, row in json_lines(source):
            if isinstance(row, Skipped):
                yield row
                continue
            try:
                row = _as_typed(row, number)
                if row.get("type") not in {"user", "assistant"}:
                    unknown[str(row.get("type"))] += 1
                elif row["uuid"] not in seen:
                    seen.add(row["uuid"])
                    if entry := _code_turn(row, source, unknown):
                        reply_id = row["message"].get("id") or row["uuid"]
                        if reply_id != held_id:
                            yield from _joined(held)
                            held, held_id = [], reply_id
                        held.append(entry)
            except _MALFORMED as error:
                yield source.skip(str(number), f"it is malformed ({error!r})")
        yield from _joined(held)
        yield from _report(source, unknown)


def _as_typed(row: dict[str, Any], number: int) -> dict[str, Any]:
    """What is typed while the assistant works is kept as an attachment."""
    queued = row.get("attachment") or {}
    is_a_prompt = queued.get("commandMode", "prompt") == "prompt" and not queued.get("isMeta")
    if queued.get("type") != "queued_command" or not is_a_prompt:
        return row
    return (
        {"uuid": f"line {number}"}
        | row
        | {"type": "user", "message": {"content": queued["prompt"]}}
    )


def _code_turn(row: Json, source: Source, unknown: Unknown) -> Entry | None:
    if row.get("isMeta") or row.get("isCompactSummary") or "toolUseResult" in row:
        return None
    content = row["message"]["content"]
    text = content if isinstance(content, str) else _spoken(content, unknown)
    # In a side chain the `user` is the assistant, briefing another.
    person = row["type"] == "user" and not row.get("isSidechain")
    text = (_WRAPPER.sub("", text) if row["type"] == "user" else text).strip()
    if not text:
        return None
    thread = f"claude-code:{row.get('sessionId') or source.path.stem}"
    place = (None, _time(source, row.get("timestamp")), thread, row["uuid"])
    return Entry(text, "owner", "user", *place) if person else Entry(text, "peer", "Claude", *place)


def _joined(parts: list[Entry]) -> Iterator[Entry]:
    if parts:
        yield replace(parts[0], text="\n\n".join(part.text for part in parts))
