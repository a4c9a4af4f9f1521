"""Commands for what the agent remembers and has learned."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.app import WITHOUT, Call, command, say, text_from
from sagekin.interfaces.cli.lines import event_line, fact_line, hit_line
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.language.times.timestamps import DateOrder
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


@command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--wait", is_flag=True, help="Return once everything is embedded too.")
@click.option("--mine", is_flag=True, help="You wrote these documents: record them as your words.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024.")
def import_(
    call: Call, paths: tuple[Path, ...], wait: bool, mine: bool, date_order: "DateOrder | None"
) -> None:
    """Bring in notes, documents and chat exports.

    It reads text, Markdown, HTML, PDF, CSV, JSON Lines, ChatGPT and Claude exports and Claude Code
    transcripts, as files, folders or zips. Importing again adds only what is new.
    """
    from tqdm import tqdm

    agent = call.agent()
    with tqdm(desc="Reading", unit=" records", leave=False, disable=None) as bar:
        report = agent.import_paths(
            *paths, mine=mine, date_order=date_order, on_progress=bar.update
        )
    backlog = agent.status().backlog
    if wait and backlog:
        with tqdm(desc="Embedding", total=backlog, leave=False, disable=None) as bar:
            agent.embed(bar.update)
    lines = [f"Imported {counted(report.imported, 'record')}."]
    if report.known or report.unchanged_files:
        held = f"{counted(report.known, 'record')}, {counted(report.unchanged_files, 'whole file')}"
        lines.append(f"Known already: {held}.")
    if report.superseded:
        lines.append(f"Edits superseded {counted(report.superseded, 'record')}.")
    if agent.embed_in_background():
        lines.append("Keywords find them now. Embedding goes on behind; `sagekin status` shows it.")
    call.show(report, *lines, *(f"Skipped {skip.source}: {skip.reason}" for skip in report.skipped))
    if report.skipped and not (report.imported or report.known or report.unchanged_files):
        first = report.skipped[0]
        raise InputError(f"Nothing could be imported. {first.source}: {first.reason}")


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
def retract(call: Call, seq: int) -> None:
    """Withdraw a fact or a standing instruction."""
    call.agent(create=False).retract(seq)
    call.show({"retracted": seq}, f"Retracted #{seq}.")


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


@command()
@click.argument("seqs", metavar="[SEQ]...", nargs=-1, type=int)
@click.option("--match", metavar="TEXT", help="Everything that holds this text.")
@click.option("--from", "source", metavar="PATH", help="All that was imported from there.")
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(
    call: Call,
    seqs: tuple[int, ...],
    match: str | None,
    source: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Erase records, and all that came from them.

    This cannot be undone. With no terminal to ask at, --match and --from need --yes.
    """
    agent = call.agent(create=False)
    if source and not (seqs := (*seqs, *agent.imported_from(source))):
        raise InputError(f"Nothing in memory was imported from {source}.")
    asking = not (dry_run or yes) and (sys.stdin.isatty() or match is not None or bool(source))
    result = agent.forget(seqs, match=match, dry_run=dry_run or asking)
    if result.dry_run and result.erased:
        for event in agent.record.get(result.erased[:LISTED]):
            say(event_line(event), err=call.as_json or asking)
        if len(result.erased) > LISTED:
            say(f"and {len(result.erased) - LISTED:,} more", err=call.as_json or asking)
    events = counted(len(result.erased), "event")
    if asking and result.erased:
        if not sys.stdin.isatty():
            raise InputError(f"That would erase {events} for good. Add --yes to go ahead.")
        click.confirm(f"Erase {events} for good?", abort=True, err=True)
        result = agent.forget(result.erased)
    verb = "Would erase" if result.dry_run else "Erased"
    lines = [f"{verb} {events}." if result.erased else "Nothing to erase."]
    call.show(result, *lines, *(f"Out of reach: {place}" for place in result.out_of_reach))
