"""Commands that answer: ask, chat and why."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from sagekin.interfaces.cli.app import EXIT_CODES, WITHOUT, Call, command, text_from, text_in
from sagekin.interfaces.cli.lines import hit_line
from sagekin.interfaces.cli.reasons import meaning_line, why_lines
from sagekin.interfaces.cli.replies import answer, resumed

if TYPE_CHECKING:
    from sagekin.agent import Agent
    from sagekin.turn.rehearsal import Preview
    from sagekin.turn.replies import Answer

_NEW = click.option("--new", is_flag=True, help="Start a conversation instead of continuing one.")
_CONVERSATION = click.option(
    "--conversation", type=int, metavar="ID", help="Continue this one of `sagekin conversations`."
)
_MAX_TOKENS = click.option(
    "--max-tokens", type=click.IntRange(1), default=512, show_default=True, help="Limit of a reply."
)


def _leave(reply: "Answer") -> None:
    last = reply.actions[-1].status if reply.actions and not reply.asks else "done"
    if code := 1 if reply.finish == "interrupted" else EXIT_CODES.get(last):
        raise SystemExit(code)


def _preview_lines(agent: "Agent", preview: "Preview", text: str) -> Iterator[str]:
    yield meaning_line(preview.meaning)
    yield f"Plan: {preview.plan}"
    yield f"Tools offered: {', '.join(preview.offered) or 'none'}"
    yield "Evidence:" if preview.evidence else "Evidence: none"
    for hit in agent.index.hits(dict.fromkeys(preview.evidence, 0.0)):
        yield f"  {hit_line(hit, text)}"


@command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@WITHOUT
@_NEW
@_CONVERSATION
@_MAX_TOKENS
@click.option(
    "--attach",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    metavar="FILE",
    help="Text to work on, which is never taken as an order. `-` reads standard input.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Only show the tools and records that it would get. No model runs, and nothing is kept.",
)
def ask(
    call: Call,
    words: tuple[str, ...],
    without: tuple[str, ...],
    new: bool,
    conversation: int | None,
    max_tokens: int,
    attach: str | None,
    dry_run: bool,
) -> None:
    """Answer one message, or do what it asks.

    It continues the conversation of the last half hour. `-` reads standard input.
    """
    from sagekin.models import sentences
    from sagekin.models.encoders import preload

    sentences.preload()
    preload(deep=True)
    from sagekin.turn.messages import Channel

    agent, text = call.agent(), text_from(words)
    message: dict[str, Any] = {"without": without, "new": new, "conversation": conversation}
    message |= {
        "attached": text_in(attach) if attach else "",
        "via": Channel(piped=words == ("-",)),
    }
    if dry_run:
        preview = agent.preview(text, **message)
        return call.show(preview, *_preview_lines(agent, preview, text))
    reply = answer(agent, text, quiet=call.as_json, max_tokens=max_tokens, **message)
    call.show(reply)
    return _leave(reply)


@command()
@WITHOUT
@_NEW
@_CONVERSATION
@_MAX_TOKENS
def chat(
    call: Call, without: tuple[str, ...], new: bool, conversation: int | None, max_tokens: int
) -> None:
    """Talk with the agent. It remembers what you say."""
    from sagekin.interfaces.cli.chat import Chat

    Chat(call, without, new, conversation, max_tokens).run()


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
