"""Commands that answer: ask, chat and why."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from sagekin.interfaces.cli.acts import EXIT_CODES
from sagekin.interfaces.cli.app import WITHOUT, Call, command, say, text_from
from sagekin.interfaces.cli.lines import hit_line, notice_lines
from sagekin.interfaces.cli.reasons import why_lines

if TYPE_CHECKING:
    from sagekin.agent import Agent
    from sagekin.turn.replies import Answer

DELIVERED = 10
_NEW = click.option("--new", is_flag=True, help="Start a conversation instead of continuing one.")
_MAX_TOKENS = click.option(
    "--max-tokens", type=click.IntRange(1), default=512, show_default=True, help="Limit of a reply."
)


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


def answer(
    agent: "Agent", text: str, without: tuple[str, ...], new: bool, max_tokens: int, *, quiet: bool
) -> "Answer":
    """Stream a reply, then list its sources."""
    with streaming(quiet=quiet) as stream:
        reply = agent.ask(text, without=without, new=new, max_tokens=max_tokens, on_text=stream)
    for hit in [] if quiet else reply.sources:
        say(f"  {hit_line(hit, f'{text} {reply.answer}')}", dim=True)
    _notice(reply)
    deliver(agent)
    agent.embed_in_background()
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


def _leave(reply: "Answer") -> None:
    last = reply.actions[-1].status if reply.actions else "done"
    if code := 1 if reply.finish == "interrupted" else EXIT_CODES.get(last):
        raise SystemExit(code)


@command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@WITHOUT
@_NEW
@_MAX_TOKENS
def ask(
    call: Call, words: tuple[str, ...], without: tuple[str, ...], new: bool, max_tokens: int
) -> None:
    """Answer one message, or do what it asks.

    It continues the conversation of the last half hour. `-` reads standard input.
    """
    from sagekin.models.encoders import preload

    preload(deep=True)
    reply = answer(call.agent(), text_from(words), without, new, max_tokens, quiet=call.as_json)
    call.show(reply)
    _leave(reply)


@command()
@WITHOUT
@_NEW
@_MAX_TOKENS
def chat(call: Call, without: tuple[str, ...], new: bool, max_tokens: int) -> None:
    """Talk with the agent. It remembers what you say."""
    from sagekin.interfaces.cli.chat import Chat

    Chat(call, without, new, max_tokens).run()


@command()
@click.argument("seq", type=int, required=False)
@click.option("--full", is_flag=True, help="Include the fixed start of the prompt.")
def why(call: Call, seq: int | None, full: bool) -> None:
    """Show what drove a reply, an act or a notification.

    Without SEQ, it explains the last reply.
    """
    explanation = call.agent(create=False).why(seq)
    call.show(explanation, *why_lines(explanation, full=full))


@command()
def resume(call: Call) -> None:
    """Go on with tasks whose waiting act has been carried out."""
    replies = resumed(call.agent(create=False), quiet=call.as_json)
    call.show({"answers": replies}, *([] if replies else ["No task is ready to go on."]))
    for reply in replies:
        _leave(reply)
