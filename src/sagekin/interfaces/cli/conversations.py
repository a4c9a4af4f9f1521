"""Commands for earlier conversations. `chat` and `ask` continue one with --conversation."""

import click

from sagekin.interfaces.cli.app import Call, Listing, app, command
from sagekin.interfaces.cli.forgetting import DRY_RUN, YES, erase
from sagekin.language.plurals import counted

_ID = click.argument("conversation", metavar="ID", type=int)
_COUNT = click.option("-n", "count", type=click.IntRange(1, 10**6), default=20, help="How many.")


@app.group(cls=Listing)
def conversations() -> None:
    """List, read, rename or forget conversations."""


@command("list", group=conversations)
@click.option("--search", metavar="WORDS", default="", help="Only those that have these words.")
@_COUNT
def list_conversations(call: Call, search: str, count: int) -> None:
    """List them, the latest first. `chat --conversation ID` continues one."""
    found = call.agent().conversations.newest(search, count)
    lines = [
        f"{each.id}  {each.time[:16]}  {each.title}  ({counted(each.messages, 'message')})"
        for each in found
    ]
    call.show({"conversations": found}, *(lines or ["None."]))


@command(group=conversations)
@_ID
@_COUNT
def show(call: Call, conversation: int, count: int) -> None:
    """Print its latest turns."""
    turns = [
        {"seq": turn.seq, "asked": turn.said.text, "answer": turn.reply and turn.reply.text}
        for turn in call.agent(create=False).conversations.turns(conversation, count)
    ]
    lines = (f"> {turn['asked']}\n{turn['answer'] or '(No reply.)'}\n" for turn in turns)
    call.show({"turns": turns}, *lines)


@command(group=conversations)
@_ID
@click.argument("words", metavar="TITLE", nargs=-1, required=True)
def rename(call: Call, conversation: int, words: tuple[str, ...]) -> None:
    """Give it a title."""
    known = call.agent(create=False).conversations
    known.rename(conversation, " ".join(words))
    call.show(renamed := known.get(conversation), f"{renamed.id}  {renamed.title}")


@command(group=conversations)
@_ID
@DRY_RUN
@YES
def forget(call: Call, conversation: int, dry_run: bool, yes: bool) -> None:
    """Erase it, and all that came from it."""
    agent = call.agent(create=False)
    seqs = agent.conversations.messages(conversation)
    erase(call, lambda dry: agent.forget(seqs, dry_run=dry), dry_run=dry_run, asks=not yes)
