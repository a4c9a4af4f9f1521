"""Commands for what the agent remembers and has learned."""

from typing import TYPE_CHECKING, Any

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.app import WITHOUT, Call, command, text_from
from sagekin.interfaces.cli.lines import fact_line, hit_line
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.memory.facts import Fact

LISTED = 20


@command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--at", metavar="DATE", help='When it was so, as 2024-03-01 or "last Friday".')
def remember(call: Call, words: tuple[str, ...], at: str | None) -> None:
    """Keep something, word for word.

    `-` reads standard input.
    """
    seq = call.agent().remember(text_from(words), at)
    call.show({"seq": seq}, f"Remembered as #{seq}.")


@command()
@click.argument("query", nargs=-1, required=True)
@click.option("-k", type=int, default=10, show_default=True, help="How many records.")
@click.option("--before", metavar="DATE", help="Only records from before this.")
@click.option("--after", metavar="DATE", help="Only records from this time on.")
@click.option("--source", metavar="TEXT", help="Only from files whose path holds this.")
@click.option("--origin", help="Only owner, agent, tool, document, sensor or peer.")
@click.option("--speaker", metavar="NAME", help="Only this speaker's words.")
@click.option("--deep", is_flag=True, help="Rerank with a cross-encoder, as `ask` does.")
@WITHOUT
def recall(call: Call, query: tuple[str, ...], **options: Any) -> None:
    """Search memory, with no language model."""
    from sagekin.models.encoders import preload

    preload(deep=options["deep"])
    agent, text = call.agent(), text_from(query)
    hits = agent.recall(text, **options)
    call.show({"hits": hits}, *([hit_line(hit, text) for hit in hits] or ["Nothing matches."]))
    agent.embed_in_background()


@command()
@click.option("--minutes", type=float, default=5, show_default=True, help="The time to spend.")
@click.option("--steps", type=int, help="At most this many records and conversations.")
@WITHOUT
def dream(call: Call, minutes: float, steps: int | None, without: tuple[str, ...]) -> None:
    """Draw facts and digests from new records.

    It is safe to interrupt, and the next run goes on from there.
    """
    report = call.agent().dream(minutes=minutes, steps=steps, without=without)
    lines = [
        f"Read {counted(report.read, 'record')}: kept {counted(report.facts, 'fact')}, rejected "
        f"{report.rejected}, and wrote {counted(report.digests, 'digest')}."
    ]
    if report.unusable:
        lines.append(f"Cut off or malformed, so not stored: {counted(report.unusable, 'answer')}.")
    if report.remaining:
        lines.append(f"{counted(report.remaining, 'step')} to go. Run it again to continue.")
    call.show(report, *lines)


@command()
@click.option("--as-of", metavar="DATE", help="What held on this day.")
@click.option("--history", is_flag=True, help="Include what no longer holds.")
def facts(call: Call, as_of: str | None, history: bool) -> None:
    """List what it takes to be true, with the evidence."""
    found = call.agent().facts(as_of, history=history)
    lines = [fact_line(fact) for fact in found]
    call.show({"facts": found}, *(lines or ["No facts. `sagekin dream` draws them from records."]))


@command()
@click.argument("fact")
@click.argument("words", metavar="VALUE", nargs=-1, required=True)
@click.option("--since", metavar="DATE", help="When it began, if that was wrong too.")
def correct(call: Call, fact: str, words: tuple[str, ...], since: str | None) -> None:
    """Give a wrong fact its right value.

    FACT is its number, or words that only it has. If the old value was once true, `remember` the
    new one instead.
    """
    agent = call.agent(create=False)
    seq = int(fact) if fact.isdecimal() and len(fact) < 19 else _the_fact(agent.facts(about=fact))
    new = agent.correct(seq, text_from(words), since)
    call.show({"seq": new}, f"Fact #{new} replaces #{seq}.")


def _the_fact(found: "list[Fact]") -> int:
    if not found:
        raise InputError("No fact has those words. `sagekin facts` lists them, with their numbers.")
    if len(found) > 1:
        listed = "\n".join(fact_line(fact) for fact in found[:LISTED])
        raise InputError(f"{len(found):,} facts have those words. Give a number:\n{listed}")
    return found[0].seq


@command()
@click.argument("seq", type=int)
@click.option("--undo", is_flag=True, help="Bring back one that was retracted.")
def retract(call: Call, seq: int, undo: bool) -> None:
    """Withdraw a fact or a standing instruction."""
    if undo:
        call.agent(create=False).reinstate(seq)
        return call.show({"reinstated": seq}, f"#{seq} stands again.")
    call.agent(create=False).retract(seq)
    return call.show({"retracted": seq}, f"Retracted #{seq}.")


@command()
@click.option("--add", metavar="TEXT", help="Add this one.")
def instructions(call: Call, add: str | None) -> None:
    """List or add standing instructions.

    Saying "From now on…", "Always answer…" or "Never mention…" adds one too.
    """
    agent = call.agent()
    if add is not None:
        agent.instruct(add)
    standing = agent.instructions().items()
    lines = [f"#{seq}  {text}" for seq, text in standing] or ["No standing instructions."]
    call.show({"instructions": [{"seq": seq, "text": text} for seq, text in standing]}, *lines)


@command()
@click.option("-n", "count", type=click.IntRange(1, 10**9), default=LISTED, help="How many.")
def digests(call: Call, count: int) -> None:
    """List summaries of past conversations."""
    found = call.agent().digests(count)
    rows = [{"seq": hit.seq, "time": hit.time, "text": hit.text, "turns": to} for hit, to in found]
    lines = [f"{hit_line(hit)}  (turns #{turns[0]} to #{turns[-1]})" for hit, turns in found]
    call.show({"digests": rows}, *(lines or ["No digests. `sagekin dream` writes them."]))
