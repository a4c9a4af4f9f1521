"""Streaming a reply to the terminal, with its sources and any news from the inbox."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sagekin.interfaces.cli.app import say
from sagekin.interfaces.cli.lines import hit_line, notice_lines

if TYPE_CHECKING:
    from sagekin.agent import Agent
    from sagekin.turn.replies import Answer

DELIVERED = 10
_TIMED = {"remind", "schedule", "reschedule"}


@contextmanager
def streaming(*, quiet: bool) -> Iterator[Callable[[str], None]]:
    streamed = False

    def stream(piece: str) -> None:
        nonlocal streamed
        if piece and not quiet:
            streamed = True
            say(piece, nl=False)

    try:
        yield stream
    finally:
        if streamed:
            say()


def answer(agent: "Agent", text: str, *, quiet: bool, **options: Any) -> "Answer":
    """Stream a reply, then list its sources. The options are those of `Agent.ask`."""
    with streaming(quiet=quiet) as stream:
        reply = agent.ask(text, on_text=stream, **options)
    for hit in [] if quiet else reply.sources:
        say(f"  {hit_line(hit, f'{text} {reply.answer}')}", dim=True)
    _notice(reply)
    if (
        any(act.tool in _TIMED and act.status == "done" for act in reply.actions)
        and not agent.is_serving
    ):
        say("It comes on time only while `sagekin serve` runs.", dim=True, err=True)
    deliver(agent)
    agent.embed_in_background()
    agent.prepare_in_background()
    return reply


def resumed(agent: "Agent", *, quiet: bool) -> list["Answer"]:
    with streaming(quiet=quiet) as stream:
        replies = agent.resume(on_text=stream)
    for reply in replies:
        _notice(reply)
    return replies


def deliver(agent: "Agent") -> None:
    """Show what came to the inbox while the owner was away."""
    for notice in agent.inbox(DELIVERED):
        say("\n".join(notice_lines(notice)), err=True)
    if more := agent.unread():
        say(f"{more:,} more wait. `sagekin inbox` shows them.", dim=True, err=True)


def _notice(reply: "Answer") -> None:
    if reply.finish == "interrupted":
        say("Stopped. Your message and the reply so far are kept.", dim=True, err=True)
    elif reply.finish == "length":
        say('The reply was cut at its limit. Say "continue", or raise --max-tokens.', err=True)
    elif reply.finish not in {"stop", "waiting"}:
        say(f"The model ended the reply early ({reply.finish}). Try asking again.", err=True)
