"""Commands for the law."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.acts import ARGS, governed, parsed, warden
from sagekin.interfaces.cli.app import EXIT_CODES, Call, app, command, say
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.actions.law.rules import Stance

_PRESETS = {
    "cautious": "It reads the workspace and calculates. Anything else asks.",
    "standard": "It reads the workspace, calculates, and makes changes there that can be undone.\n"
    "Deleting, commands, the web, servers' tools and paths outside ask.",
    "trusting": "It reads, changes and deletes in the workspace, and runs sandboxed commands.\n"
    "The web, servers' tools and paths outside ask.",
}
_HELP = {
    "allow": "Let the agent do something unasked.",
    "ask": "Have the agent ask before something that it may do now.",
    "forbid": "Deny something, even with your approval.",
}
_WORDS = """

\b
WHAT and TARGET are one of:
  read|write|delete PATH   a file, a folder or a pattern such as '*.pem'
  run COMMAND              such as: run 'git status'
  fetch HOST               such as: fetch example.org
  TOOL                     such as git_status, or 'git_*'
"""


@app.group()
def law() -> None:
    """Show or change what the agent may do."""


@command(group=law)
@click.option("--cedar", is_flag=True, help="Print the whole law as Cedar.")
@click.option("--schema", is_flag=True, help="Print what a Cedar rule can see.")
def show(call: Call, cedar: bool, schema: bool) -> None:
    """Show the preset and your rules."""
    if schema:
        from sagekin.actions.law.evaluator import shipped

        text = shipped("law.cedarschema")
        return call.show({"schema": text}, text.rstrip())
    found = governed(call).law.show()
    rules = [
        {"seq": seq, "rule": rule.says, "until": rule.until, "cedar": rule.cedar}
        for seq, rule in found.rules.items()
    ]
    lines = [f"Preset: {found.preset}", _PRESETS[found.preset], ""]
    lines += [f"#{seq}  {rule.says}" for seq, rule in found.rules.items()] or ["You have no rules."]
    shared = [rule.says for rule in found.society.rules.values()]
    lines += [f"From {found.society.name}: {says}" for says in shared]
    document = {"preset": found.preset, "rules": rules, "cedar": found.cedar, "society": shared}
    return call.show(document, *([found.cedar.rstrip()] if cedar else lines))


def cedar_in(file: Path) -> str:
    from sagekin.actions.law.evaluator import MAX_LAW

    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    try:
        with file.open(encoding="utf-8-sig") as text:
            return text.read(MAX_LAW + 1)
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


@command(group=law)
@click.argument("what", metavar="[TOOL | FILE]", required=False)
@ARGS
@click.option("--tainted", is_flag=True, help="As if it had just read someone else's text.")
def check(call: Call, what: str | None, args: str, tainted: bool) -> None:
    """Say what the law would do with an act, or whether a Cedar file is valid.

    Nothing is run or changed. With neither, it checks the law in force.
    """
    from sagekin.actions.acts import Intent
    from sagekin.actions.law.evaluator import validate

    if what is None:
        governed(call).law.show()
        call.show({"ok": True}, "The law is valid, and the owner signed every rule.")
    elif "." in what or "/" in what:
        validate(cedar_in(Path(what)), what)
        call.show({"ok": True}, f"{what} is valid law. `sagekin law load {what}` enacts it.")
    else:
        intent = Intent(what, parsed(args), origin="document" if tainted else "agent")
        ruling = governed(call).gate.check(intent)
        line = f"{ruling.verdict} (rule {ruling.rule}). {ruling.reason} {ruling.advice}"
        call.show(ruling, line.strip())
        if code := {"deny": "denied", "ask": "pending"}.get(ruling.verdict):
            raise SystemExit(EXIT_CODES[code])


def _warn_of_memories(call: Call, target: str) -> None:
    remedy = f"`sagekin forget --from {shlex.quote(target)}` erases them."
    if warden():
        say(f"The rule does not reach records that were imported from there. {remedy}", err=True)
    elif held := call.agent().imported_from(target):
        say(f"Memory still has {counted(len(held), 'record')} from there. {remedy}", err=True)


def _register(stance: "Stance") -> None:
    def enact(
        call: Call,
        what: str,
        target: tuple[str, ...],
        lasting: str | None,
        per_hour: int | None = None,
        even_tainted: bool = False,
        members: bool = False,
    ) -> None:
        from sagekin.actions.law.rules import Terms

        if len(target) > 1 and what.lower() != "run":
            raise InputError("A rule has one target. Quote a pattern, or a path with spaces.")
        book = governed(call).law
        seq = book.enact(
            stance, what, " ".join(target), Terms(lasting, per_hour, even_tainted, members)
        )
        says = rule.says if (rule := book.show().rules.get(seq)) else "(It has run out already.)"
        call.show({"seq": seq, "rule": says}, f"#{seq}  {says}")
        if rule and stance != "allow" and rule.what == "read":
            _warn_of_memories(call, rule.target)

    enact.__doc__ = _HELP[stance] + _WORDS
    options = [
        click.argument("what"),
        click.argument("target", nargs=-1),
        click.option("--for", "lasting", metavar="SPAN", help="How long it lasts, as 30m, 2h, 7d."),
    ]
    if stance == "allow":
        options += [
            click.option("--per-hour", type=int, metavar="N", help="Ask again past N uses."),
            click.option(
                "--even-tainted", is_flag=True, help="Also after it has read others' text."
            ),
            click.option("--members", is_flag=True, help="For the society's members instead."),
        ]
    built = command(stance, group=law)(enact)
    for option in options:
        option(built)


_register("allow")
_register("ask")
_register("forbid")


@command(group=law)
@click.argument("name", type=click.Choice(list(_PRESETS), case_sensitive=False))
def preset(call: Call, name: str) -> None:
    """Choose the law that your rules add to."""
    call.show({"seq": governed(call).law.use_preset(name), "preset": name}, _PRESETS[name])


@command(group=law)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def load(call: Call, file: Path) -> None:
    """Add policies written in Cedar.

    The law keeps its own signed copy, so load the file again after editing it.
    """
    seq = governed(call).law.load(cedar_in(file), str(file.resolve()))
    call.show({"seq": seq}, f"Enacted {file} as #{seq}.")


@command(group=law)
@click.argument("seq", type=int)
def remove(call: Call, seq: int) -> None:
    """Repeal one of your rules."""
    governed(call).law.remove(seq)
    call.show({"removed": seq}, f"Repealed #{seq}.")
