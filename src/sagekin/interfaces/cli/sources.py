"""Commands for what the agent reads from, and for the briefing that it makes of that."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.app import Call, Listing, app, command, text_from
from sagekin.interfaces.cli.forgetting import DRY_RUN, YES, erase
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.background.sources import SourceState
    from sagekin.memory.filer import ImportReport
    from sagekin.memory.importers.protocol import Skipped

FAULTS_NAMED, SUFFIXES_NAMED = 10, 6


@command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--wait", is_flag=True, help="Return once everything is embedded too.")
@click.option("--mine", is_flag=True, help="You wrote these documents: record them as your words.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out, as .gitignore would.")
@click.option("--encoding", metavar="NAME", help="Of the text, if the guess is wrong.")
@click.option("--ocr/--no-ocr", default=None, help="Read the text in a folder's pictures.")
@click.option("--verbose", is_flag=True, help="Name every file that was skipped.")
def import_(call: Call, paths: tuple[Path, ...], wait: bool, verbose: bool, **options: Any) -> None:
    """Bring in notes, documents, mail, calendars and chats.

    It reads files, folders and zips. Importing again follows edits, moves and deletions.
    """
    from tqdm import tqdm

    agent, options["exclude"] = call.agent(), options["exclude"] or None
    with tqdm(desc="Reading", unit=" records", leave=False, disable=None) as bar:
        report = agent.import_paths(*paths, on_progress=bar.update, **options)
    if wait and (backlog := agent.status().backlog):
        with tqdm(desc="Embedding", total=backlog, leave=False, disable=None) as bar:
            agent.embed(bar.update)
    lines = list(_summary(report))
    if agent.embed_in_background():
        lines.append("Keywords find them now. Embedding goes on behind; `sagekin status` shows it.")
    most = None if verbose else FAULTS_NAMED
    lines += _named("Note on", report.notices, most)
    lines += _skipped(report.skipped, most)
    call.show(report, *lines)
    if report.skipped and not (
        report.imported or report.known or report.unchanged_files or report.superseded
    ):
        first = report.skipped[0]
        raise InputError(f"Nothing could be imported. {first.source}: {first.reason}")


def _summary(report: "ImportReport") -> Iterator[str]:
    yield f"Imported {counted(report.imported, 'record')}."
    if sum(report.files.values()) > 1:
        kinds = sorted(report.files.items(), key=lambda pair: -pair[1])
        yield f"Files read: {', '.join(f'{kind} {count:,}' for kind, count in kinds)}."
    if report.known or report.unchanged_files:
        held = f"{counted(report.known, 'record')}, {counted(report.unchanged_files, 'whole file')}"
        yield f"Known already: {held}."
    if report.gone_files:
        yield f"Deleted, moved or newly left out: {counted(report.gone_files, 'file')}."
    if report.superseded:
        yield f"Edits superseded {counted(report.superseded, 'record')}."
    if report.ignored:
        yield f"Files and folders left out as ignored, dependencies or backups: {report.ignored:,}."


def _skipped(skipped: "Sequence[Skipped]", most: int | None) -> Iterator[str]:
    """Each fault is named. Files of a kind that is not read are only counted."""
    from sagekin.memory.importers.protocol import PassedOver

    alike = defaultdict[str, list["Skipped"]](list)
    for skip in skipped:
        alike[skip.reason if most and isinstance(skip, PassedOver) else ""].append(skip)
    yield from _named("Skipped", alike.pop("", []), most)
    for reason, skips in alike.items():
        suffixes = sorted({Path(skip.source).suffix.lower() or "no suffix" for skip in skips})
        listed = ", ".join(suffixes[:SUFFIXES_NAMED]) + ", …" * (len(suffixes) > SUFFIXES_NAMED)
        several = f"Skipped {len(skips):,} files ({listed}), each since {reason}"
        yield several if len(skips) > 1 else f"Skipped {skips[0].source}: {reason}"


def _named(opening: str, skips: "Sequence[Skipped]", most: int | None) -> Iterator[str]:
    yield from (f"{opening} {skip.source}: {skip.reason}" for skip in skips[:most])
    if most and len(skips) > most:
        yield f"And {len(skips) - most:,} more, which --verbose names."


@app.group(cls=Listing)
def sources() -> None:
    """List what it reads from, or add or remove a source."""


@command("list", group=sources)
def list_sources(call: Call) -> None:
    """List each source, when it was last read, and any fault."""
    _show(call, call.agent().library())


def _show(call: Call, states: "Sequence[SourceState]") -> None:
    lines = []
    for each in states:
        read = f"read {each.last_read[:16].replace('T', ' ')}" if each.last_read else "not read yet"
        about = f"{'live ' * each.is_live}{each.kind}, {counted(each.records, 'record')}, {read}"
        lines += [f"{each.name}  ({about})", *[f"  Fault: {each.fault}"] * bool(each.fault)]
    call.show({"sources": states}, *(lines or ["None. `sagekin import` adds one."]))


@command(group=sources)
def refresh(call: Call) -> None:
    """Read every source again."""
    call.agent().refresh_sources()
    call.agent().embed_in_background()
    _show(call, call.agent().library())


@command("add-mailbox", group=sources)
@click.argument("address")
def add_mailbox(call: Call, address: str) -> None:
    """Read a mailbox over IMAP, never marking mail as read.

    ADDRESS is as imaps://USER@HOST/INBOX. You type or pipe in the password, which the vault keeps.
    """
    _added(call, call.agent().add_mailbox(address, _password("mailbox", address) or ""))


@command("add-calendar", group=sources)
@click.argument("address")
def add_calendar(call: Call, address: str) -> None:
    """Read a calendar from its address.

    If ADDRESS has USER@ before the host, you type or pipe in the password, which the vault keeps.
    """
    _added(call, call.agent().add_calendar(address, _password("calendar", address)))


def _password(kind: str, address: str) -> str | None:
    from sagekin.background.sensors.accounts import Account
    from sagekin.background.sensors.protocol import Sense

    if not (user := Account.of(Sense(kind, address)).user):
        return None
    if sys.stdin.isatty():
        return str(click.prompt(f"Password for {user}", hide_input=True, err=True))
    return text_from(("-",))


def _added(call: Call, seq: int) -> None:
    from sagekin.background.sensors.accounts import Account

    agent = call.agent()
    name = Account.of(agent.sensors()[seq]).name
    state = next(each for each in agent.library() if each.name == name)
    lines = [
        f"Added {name}, with {counted(state.records, 'record')}.",
        *filter(None, [state.fault]),
    ]
    lines += [] if agent.is_serving else ["It is kept in step while `sagekin serve` runs."]
    agent.embed_in_background()
    call.show({"seq": seq} | vars(state), *lines)


@command("remove", group=sources)
@click.argument("name")
@DRY_RUN
@YES
def remove_source(call: Call, name: str, dry_run: bool, yes: bool) -> None:
    """Stop reading a source, and erase all that came from it."""
    agent = call.agent(create=False)
    erase(call, lambda dry: agent.remove_source(name, dry_run=dry), dry_run=dry_run, asks=not yes)


@command()
def today(call: Call) -> None:
    """Give the day's briefing, with no language model."""
    briefing = call.agent().briefing()
    call.show(briefing, *briefing.worded().text.split("\n"))
