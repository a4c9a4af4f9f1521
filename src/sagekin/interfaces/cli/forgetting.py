"""The command that erases, and the preview that any erasure is given first."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.app import Call, command, say
from sagekin.interfaces.cli.lines import event_line
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.memory.erasure import Forgetting

LISTED = 20
DRY_RUN = click.option("--dry-run", is_flag=True, help="Only list what would go.")
YES = click.option("--yes", is_flag=True, help="Do not ask first.")


@command()
@click.argument("seqs", metavar="[SEQ]...", nargs=-1, type=int)
@click.option("--match", metavar="TEXT", help="Everything that holds this text.")
@click.option("--word", is_flag=True, help="With --match: not inside a longer word.")
@click.option("--from", "source", metavar="PATH", help="All that was imported from there.")
@DRY_RUN
@YES
def forget(
    call: Call,
    seqs: tuple[int, ...],
    match: str | None,
    word: bool,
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
    asks = not yes and (sys.stdin.isatty() or match is not None or bool(source))
    erase(
        call,
        lambda dry: agent.forget(seqs, match=match, dry_run=dry, whole_words=word),
        dry_run=dry_run,
        asks=asks,
    )


def erase(call: Call, run: "Callable[[bool], Forgetting]", *, dry_run: bool, asks: bool) -> None:
    """`run` is told whether it is a dry run."""
    asks = asks and not dry_run
    result = run(dry_run or asks)
    if result.dry_run:
        _preview(call, result, err=call.as_json or asks)
    if asks:
        if events := result.erased and counted(len(result.erased), "event"):
            if not sys.stdin.isatty():
                raise InputError(f"That would erase {events} for good. Add --yes to go ahead.")
            click.confirm(f"Erase {events} for good?", abort=True, err=True)
        result = run(False)
    verb = "Would erase" if result.dry_run else "Erased"
    lines = [
        f"{verb} {counted(len(result.erased), 'event')}." if result.erased else "Nothing to erase."
    ]
    erased = set(result.erased)
    if left := [seq for seq in result.inside_words if seq not in erased]:
        lines.append(f"Left, with it only inside longer words: {counted(len(left), 'event')}.")
    elif result.inside_words and not result.dry_run:
        lines.append(f"{len(result.inside_words):,} of them had it only inside longer words.")
    call.show(result, *lines, *(f"Out of reach: {place}" for place in result.out_of_reach))


def _preview(call: Call, result: "Forgetting", *, err: bool) -> None:
    inside = set(result.inside_words)
    groups = {
        "": [seq for seq in result.erased if seq not in inside],
        "Only inside longer words, which --word leaves:": [s for s in result.erased if s in inside],
    }
    for heading, seqs in groups.items():
        lines = [heading, *map(event_line, call.agent().record.get(seqs[:LISTED]))]
        lines += [f"and {len(seqs) - LISTED:,} more"] * (len(seqs) > LISTED)
        for line in filter(None, lines) if seqs else ():
            say(line, err=err)
