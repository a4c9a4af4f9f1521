"""Commands for the agent as a whole: who it is, how it is doing, and moving it."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.cli.app import Call, command, say, text_from

if TYPE_CHECKING:
    from sagekin.record.identity.profile import Identity

_FILE = click.Path(path_type=Path, readable=False)


def _introduce(call: Call, identity: "Identity") -> None:
    fields = vars(identity) | {"lineage": ", ".join(identity.lineage)}
    call.show(identity, *(f"{key}: {value}" for key, value in fields.items() if value))


@command()
@click.option("--name", help="What the agent is called.")
@click.option("--workspace", type=_FILE, metavar="DIR", help="The folder of your work.")
@click.option("--tz", metavar="ZONE", help="Your time zone, if it is not this machine's.")
def init(call: Call, name: str | None, workspace: Path | None, tz: str | None) -> None:
    """Create the agent, or rename it."""
    agent = call.agent()
    _introduce(call, agent.set_profile(name=name, workspace=workspace, zone=tz))
    if workspace and Path.home().resolve().is_relative_to(agent.workspace):
        say(
            "That workspace holds your whole home folder, so the agent can read and change "
            "nearly all your files unasked. Hidden files and keys still ask. Choose a smaller one.",
            err=True,
        )


@command()
@click.option("--lct", is_flag=True, help="Print its Web4 Linked Context Token instead.")
def whoami(call: Call, lct: bool) -> None:
    """Show the agent's name, id and public key."""
    agent = call.agent()
    if lct:
        call.show(agent.lct(), json.dumps(agent.lct(), indent=2))
    else:
        _introduce(call, agent.whoami())


@command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--edit", is_flag=True, help="Open it in your editor.")
def persona(call: Call, words: tuple[str, ...], edit: bool) -> None:
    """Show or set how the agent speaks."""
    agent = call.agent()
    text = text_from(words) if words else None
    if edit:
        text = click.edit(agent.profile.persona, extension=".md")
    identity = agent.whoami() if text is None else agent.set_profile(persona=text)
    call.show({"persona": identity.persona}, identity.persona)


@command()
def status(call: Call) -> None:
    """Show memory, waiting work, mode, energy and assurance."""
    report = call.agent().status()
    call.show(
        report, *(f"{key}: {value}" for key, value in vars(report).items() if value is not None)
    )


@command()
def doctor(call: Call) -> None:
    """Check the installation, and say what to mend."""
    from sagekin.interfaces.doctor import examine

    checks = list(examine(call.home))
    failed = [check.name for check in checks if not check.ok]
    lines = [f"{'ok  ' if each.ok else 'FAIL'}  {each.name:8}  {each.detail}" for each in checks]
    call.show({"ok": not failed, "checks": checks}, *lines)
    if failed:
        raise SagekinError(f"These checks failed: {', '.join(failed)}.")


@command()
@click.argument("path", type=_FILE)
def export(call: Call, path: Path) -> None:
    """Write records and facts as JSON Lines and Markdown.

    PATH is a folder, or a .jsonl or .md file for the records alone.
    """
    files = call.agent(create=False).export(path)
    call.show({"files": files}, *(f"Wrote {file}" for file in files))


def _passphrase(*, confirm: bool) -> str:
    if given := os.environ.get("SAGEKIN_PASSPHRASE"):
        return given
    if not sys.stdin.isatty():
        raise InputError("This needs a passphrase. Put it in SAGEKIN_PASSPHRASE.")
    return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=confirm, err=True))


@command()
@click.argument("file", type=_FILE)
@click.option("--encrypt", is_flag=True, help="Ask for a passphrase, or use SAGEKIN_PASSPHRASE.")
def backup(call: Call, file: Path, encrypt: bool) -> None:
    """Save the whole agent to one file."""
    agent = call.agent(create=False)
    path = agent.backup(file, _passphrase(confirm=True) if encrypt else None)
    care = "It is encrypted." if encrypt else "It holds the agent's private key, unencrypted."
    call.show({"file": path, "encrypted": encrypt}, f"Wrote {path}. {care}")


@command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(call: Call, file: Path) -> None:
    """Bring an agent back from a backup, into an empty home."""
    from sagekin.agent import Agent
    from sagekin.record.backup import is_sealed

    identity = Agent.restore(
        file, call.home, _passphrase(confirm=False) if is_sealed(file) else None
    )
    call.show(identity, f"Restored {identity.name} to {call.home}. Its record verifies.")
