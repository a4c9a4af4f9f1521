"""Commands that read, check and publish a skill's record. Most need no agent, and none a model."""

import sys
from pathlib import Path

import click

from sagekin.errors import InputError, VerificationError
from sagekin.interfaces.cli.app import Call, command, say
from sagekin.interfaces.cli.skill import skill
from sagekin.language.plurals import counted

_FILE = click.Path(path_type=Path)


def _has_agent(call: Call) -> bool:
    return (call.home / "record.db").exists()


def folder_of(call: Call, name: str) -> Path:
    folder = call.agent().skills.folder(name) if _has_agent(call) else Path(name).resolve()
    if folder.is_dir() and not any((folder / file).exists() for file in ("SKILL.md", ".memory")):
        say(f"{folder} has neither SKILL.md nor .memory. Is it the right folder?", err=True)
    return folder


@command(group=skill)
@click.argument("name", metavar="DIR")
@click.option(
    "--check", is_flag=True, help="Write nothing. Fail unless it is current and only grew."
)
@click.option("--base", metavar="REV", help="The git revision that .memory must have grown from.")
@click.option("--savante", is_flag=True, help="Name Savante's script in the header, as it does.")
def history(call: Call, name: str, check: bool, base: str | None, savante: bool) -> None:
    """Derive .history from .memory."""
    from sagekin.learning.skills import history, lines

    folder = folder_of(call, name)
    past = history.of(folder) if check or not folder.is_dir() else None
    try:
        if base is not None:
            history.check_base(folder, base)
        if past:
            history.check_current(folder, past, savante=savante)
            if _has_agent(call):
                call.agent().skills.check_witnessed(folder)
        else:
            with lines.writing(folder):
                past = history.write(folder, savante=savante)
        failure = None
    except VerificationError as error:
        past, failure = past or history.of(folder), error
    counts = {"version": past.version, "verified": len(past.verified), "refused": len(past.refused)}
    refusals = [
        f"refused {each['id']} (line {each['memory_line']}): {'; '.join(each['why'])}"
        for each in past.refused[-20:]
    ]
    call.show({"ok": not failure} | counts, *refusals, past.summary)
    if failure:
        raise failure


@command(group=skill)
@click.argument("name", metavar="DIR")
def audit(call: Call, name: str) -> None:
    """Report what the three checks let through."""
    from sagekin.learning.skills.audit import audit

    found = audit(folder_of(call, name))
    lines = [f".memory:{each.line} ({each.id}): {each.finding}" for each in found]
    call.show({"ok": not found, "findings": found}, *lines, f"{counted(len(found), 'finding')}.")
    if found:
        raise SystemExit(1)


@command(group=skill)
@click.argument("name", metavar="SKILL")
@click.argument("old", metavar="[FROM [TO]]", required=False)
@click.argument("new", metavar="", required=False)
def diff(call: Call, name: str, old: str | None, new: str | None) -> None:
    """Show how the text changed, between versions or ids. Default: its last change."""
    from sagekin.learning.skills import revisions
    from sagekin.learning.skills.skill import Skill

    now = Skill.read(folder_of(call, name))
    text = revisions.diff(
        revisions.earlier(now, old).skill, revisions.earlier(now, new).skill if new else now
    )
    call.show({"diff": text}, text or "They are the same.")


@command(group=skill)
@click.argument("name", metavar="SKILL")
def blame(call: Call, name: str) -> None:
    """Show which interaction brought each line."""
    from sagekin.learning.skills import revisions
    from sagekin.learning.skills.skill import Skill

    blamed = revisions.blame(Skill.read(folder_of(call, name)))
    rows = [{"id": by.id, "version": by.version, "text": text} for by, text in blamed]
    call.show(
        {"lines": rows}, *(f"{by.version:7} {by.id:12} {text}".rstrip() for by, text in blamed)
    )


@command(group=skill)
@click.argument("names", metavar="[SKILL] DIR", nargs=-1, required=True)
@click.option(
    "--persona", "personas", type=_FILE, multiple=True, help="For a card, in place of the agent's."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def publish(call: Call, names: tuple[str, ...], personas: tuple[Path, ...], yes: bool) -> None:
    """Write a skill, its record and its cards to a folder. Nothing is uploaded.

    Without SKILL, it publishes DIR in place if that is a skill, and else the agent's only skill.
    """
    from sagekin.learning.skills.shelf import warn_of_name

    agent = call.agent()
    source, target = names[0], Path(names[-1]).expanduser()
    if len(names) == 1:
        known = [added.folder for added in agent.skills.entries().values()]
        folder = agent.skills.folder(source)
        if str(folder) in known or (
            (folder / "SKILL.md").exists() and not (folder / "publication.json").exists()
        ):
            target = folder
        elif len(known) == 1:
            source = known[0]
    if len(names) > 2:
        raise InputError("Give one skill and one folder.")
    prepared = agent.publication(source, personas)
    say("This text would become public:", err=True)
    for text in prepared.texts:
        say("  | " + text.replace("\n", "\n  | "), err=True)
    if not yes:
        if not sys.stdin.isatty():
            raise InputError(f"Nothing was written. Add --yes to write that to {target}.")
        click.confirm(f"Write it to {target}?", abort=True, err=True)
    prepared.write(target)
    warn_of_name(agent.skills.find(source).name, target)
    written = f"Wrote {counted(len(prepared.files), 'file')} to {target}. Nothing was uploaded."
    call.show({"folder": target, "files": sorted(prepared.files)}, written)


@command(group=skill)
@click.argument("folder", metavar="DIR", type=_FILE)
def verify(call: Call, folder: Path) -> None:
    """Check a publication, offline."""
    from sagekin.learning.skills import publication

    summary = publication.verify(folder)
    counts = f"{summary['verified']} verified, {summary['refused']} refused"
    said = f"{summary['name']} v{summary['version']} verifies: {counts}."
    call.show({"ok": True} | summary, said, f"Signed by {summary['publisher']['id']}")
