"""Records, facts and answers as lines for a person."""

import json
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from sagekin.interfaces.cli.app import brief

if TYPE_CHECKING:
    from sagekin.actions.acts import Act
    from sagekin.actions.gate import Waiting
    from sagekin.background.inbox import Notice
    from sagekin.memory.facts import Fact
    from sagekin.memory.recall import Hit
    from sagekin.record import Event

WIDTH = 240


def hit_line(hit: "Hit", query: str = "") -> str:
    from sagekin.language.excerpts import excerpt
    from sagekin.language.words import query_terms

    file = PurePath(hit.source).name if hit.source and "/" in hit.source else None
    file = f"{file}:{hit.line}" if file and (hit.line or 0) > 1 else file
    who = "digest" if hit.kind == "digest" else "you" if hit.speaker == "owner" else hit.speaker
    label = brief(", ".join(filter(None, [who, file])), 60)
    text = " ".join(excerpt(hit.text, query_terms(query), WIDTH).split())
    return f"#{hit.seq}  {hit.time[:10]}  {label}: {text}"


def fact_line(fact: "Fact") -> str:
    period = (
        f"{fact.valid_from} to {fact.valid_to}" if fact.valid_to else f"since {fact.valid_from}"
    )
    evidence = ", ".join(f"#{seq}" for seq in fact.evidence)
    source = "" if fact.origin == "owner" else f", {fact.origin}"
    statement = f"{fact.subject}, {fact.relation}: {fact.value}"
    return f"#{fact.seq}  {statement}  ({period}; from {evidence}{source})"


def act_line(act: "Act") -> str:
    what = brief(f"{act.tool} {json.dumps(act.args, ensure_ascii=False)}", 100)
    rule = f"rule {act.rule}{', tainted' * act.intent.tainted}"
    return f"#{act.seq}  {act.time[:16]}  {act.status}  {what}  ({rule})"


def waiting_lines(waiting: "Waiting") -> Iterator[str]:
    """Nothing is shortened: what the owner approves must be all that happens."""
    act = waiting.act
    yield f"#{act.seq}  {act.tool} waits for you. {act.reason} (rule {act.rule})"
    in_the_diff = {"text", "old", "new"} if waiting.preview.startswith("--- ") else set()
    for name, value in act.args.items():
        if name not in in_the_diff:
            yield f"  {brief(name)}: {json.dumps(value, ensure_ascii=False)}"
    for path in waiting.outside:
        yield f"  That is {json.dumps(path, ensure_ascii=False)}, outside the workspace."
    if act.intent.tainted and act.rule != "tainted":
        yield "  It chose this after reading text that you did not write."
    yield from (f"  | {line}" for line in waiting.preview.splitlines())


def notice_lines(notice: "Notice") -> Iterator[str]:
    yield f"#{notice.seq}  {notice.time[:16]}  {notice.title}"
    yield from (f"  {line}" for line in notice.text.splitlines() if line.strip())


def event_line(event: "Event") -> str:
    import msgspec

    if event.body is None:
        gist = "(forgotten)"
    else:
        body = msgspec.json.decode(event.body)
        gist = body.get("text") or event.body
    return f"#{event.seq}  {event.time[:16]}  {event.kind} ({event.origin})  {brief(gist, 100)}"
