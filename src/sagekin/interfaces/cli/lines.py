"""Records, facts and answers as lines for a person."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from sagekin.interfaces.cli.app import brief

if TYPE_CHECKING:
    from sagekin.memory.facts import Fact
    from sagekin.memory.recall import Hit
    from sagekin.record import Event
    from sagekin.turns import Explanation

WIDTH = 240


def hit_line(hit: "Hit", query: str = "") -> str:
    from sagekin.memory.excerpts import excerpt
    from sagekin.memory.words import query_terms

    file = PurePath(hit.source).name if hit.source and "/" in hit.source else None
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


def why_lines(why: "Explanation", *, full: bool) -> Iterator[str]:
    reply, carrier, ending = why.reply, why.reply.carrier, why.reply.ending
    yield f"Asked: {brief(why.question, WIDTH)}"
    yield f"Reply #{why.seq}: {brief(reply.text, WIDTH)}"
    if reply.without:
        yield f"Switched off: {', '.join(reply.without)}"
    yield "\nRecalled:" if reply.recalled else "\nNothing was recalled."
    hits = {hit.seq: hit for hit in why.records}
    for item in reply.recalled:
        fate = "cited" if item.seq in reply.cites else "sent" if item.sent else "did not fit"
        score = "" if item.score is None else f" {item.score:.2f}"
        line = hit_line(hits[item.seq], why.question) if item.seq in hits else f"#{item.seq}"
        yield f"  {fate} ({item.how}{score})  {line}"
    fixed = len(why.sent) - len(reply.messages)
    yield (
        "\nSent:"
        if full
        else f"\nSent, after a fixed prefix of {fixed} messages (--full shows it):"
    )
    for message in why.sent if full else reply.messages:
        yield f"  {message.role}: " + message.content.replace("\n", "\n    ")
    counts = (ending.prompt_tokens, ending.cached_tokens, ending.completion_tokens)
    prompt, cached, completion = ("unknown" if count is None else count for count in counts)
    yield f"\nModel: {carrier.model} on {carrier.engine} ({carrier.where})"
    yield f"Weights: sha256 {carrier.weights_sha256 or 'unknown'}"
    yield f"System prompt: sha256 {reply.system_sha256}"
    yield f"Tokens: {prompt} read, {cached} of them cached; {completion} written ({ending.finish})"
    yield f"Time: {reply.model_seconds:.1f} s in the model, {reply.own_seconds:.2f} s outside it"


def event_line(event: "Event") -> str:
    import msgspec

    if event.body is None:
        gist = "(forgotten)"
    else:
        body = msgspec.json.decode(event.body)
        gist = body.get("text", event.body)
    return f"#{event.seq}  {event.time[:16]}  {event.kind} ({event.origin})  {brief(gist, 100)}"
