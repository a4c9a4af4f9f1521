"""What every command shares: --home, --json, the exit codes and how errors look."""

import functools
import json
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sagekin import __version__
from sagekin.errors import InputError, SagekinError, StorageError

if TYPE_CHECKING:
    from sagekin.agent import Agent

SECTIONS = {
    "Start here": ["open", "chat", "ask", "remember", "import", "recall", "today", "why"],
    "The agent": ["init", "whoami", "persona", "model", "status", "doctor"],
    "What it knows": ["dream", "facts", "correct", "retract", "instructions", "digests"],
    "Your data": ["conversations", "sources", "forget", "export", "backup", "restore"],
    "Acts": ["pending", "approve", "deny", "undo", "trash", "resume", "act", "acts"],
    "What it may do": ["law", "tools", "vault", "warden"],
    "Always on": ["serve", "inbox", "schedule", "watch", "order", "sensor", "mqtt"],
    "Teaching it": ["feedback", "procedure", "skill", "raise"],
    "What it has learned": ["learned", "trust", "policies", "hypothesis", "notebook", "lab"],
    "Other programs and agents": ["token", "mcp", "hook", "card", "society", "fleet"],
    "The record": ["log", "show", "verify", "checkpoint", "prove", "rebuild"],
}
EXIT_CODES = {"failed": 1, "unknown": 1, "denied": 3, "pending": 4}
"""By the status of an act."""
_MODULES = ["integrations", "memory", "talk", "acts", "record", "upkeep", "model", "law", "tools"]
_MODULES += ["serve", "routines", "feedback", "experience", "lab", "skill", "skill_record"]
_MODULES += ["card", "warden", "society", "fleet", "sources", "forgetting", "conversations", "page"]
# Escape sequences and direction overrides would let stored text rewrite the screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda found: "" if found[0] == "\r" else "\ufffd", text)


def brief(text: str, width: int = 160) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def say(text: str = "", *, dim: bool = False, err: bool = False, nl: bool = True) -> None:
    click.secho(printable(text), dim=dim or None, err=err, nl=nl)


def complain(error: SagekinError) -> str:
    message = " ".join([str(error), *getattr(error, "__notes__", [])])
    say(f"Error: {message}", err=True)
    return message


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if message := record.getMessage():
            say(message, dim=record.levelno < logging.WARNING, err=True)


@dataclass
class Call:
    """One run of a command."""

    home: Path
    as_json: bool
    resources: ExitStack
    printed: bool = False

    def agent(self, *, create: bool = True) -> "Agent":
        from sagekin.agent import Agent
        from sagekin.record.layout import RECORD

        new = not (self.home / RECORD).exists()
        if new and (socket := os.environ.get("SAGEKIN_WARDEN")):
            raise InputError(
                f"There is no agent in {self.home}. SAGEKIN_WARDEN ({socket}) serves only pending, "
                "approve, deny, undo, acts, trash, law, tools and vault. Run this as the agent."
            )
        agent = self.resources.enter_context(Agent.open(self.home, create=create))
        if new:
            say(f"Created a new agent in {self.home}", dim=True, err=True)
        return agent

    def show(self, document: object, *lines: str) -> None:
        """Print `document` for --json, and otherwise the lines."""
        import msgspec

        self.printed = True
        if self.as_json:
            plain = msgspec.to_builtins(document, enc_hook=str)
            text = json.dumps(plain, ensure_ascii=False)
            click.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
        else:
            for line in lines:
                say(line)


class _Sections(click.Group):
    """Loads modules only until it has the command. A group's commands may be in any."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in _MODULES:
            if type(self.commands.get(cmd_name)) is not click.Command:
                import_module(f"{__package__}.{module}")
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        wants_json = "--json" in takewhile("--".__ne__, ctx.args)
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if wants_json:
                click.echo(json.dumps({"ok": False, "error": error.format_message()}))
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        self.get_command(ctx, "")
        return sorted(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.list_commands(ctx)
        for title, names in SECTIONS.items():
            with formatter.section(title):
                rows = [
                    (f"{name:12}", self.commands[name].get_short_help_str(62)) for name in names
                ]
                formatter.write_dl(rows)


class Listing(click.Group):
    """With no subcommand, it lists."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


WITHOUT = click.option(
    "--without",
    multiple=True,
    metavar="PART",
    help="Switch off memory, facts, skills, salience, trust, specialists, metabolism, procedures, "
    "demonstrations, policies, hypotheses, notebook, phrasings, glossary or pointers.",
)
_HOME = click.option(
    "--home",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The agent's folder. Default: SAGEKIN_HOME, else the platform's data folder.",
)


@click.group(
    cls=_Sections,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@_HOME
@click.version_option(__version__, message="%(version)s")
@click.pass_context
def app(context: click.Context, home: Path | None) -> None:
    """A local agent that remembers, and acts under your law. With no command, it opens a chat."""
    context.obj = home
    notices = logging.getLogger("sagekin")
    notices.handlers = [_Notices()]
    notices.setLevel(logging.INFO)
    if context.invoked_subcommand is None and (chat := app.get_command(context, "chat")):
        context.invoke(chat)


def command(
    name: str | None = None, group: click.Group = app
) -> Callable[[Callable[..., None]], click.Command]:
    """Register a function whose first parameter is the `Call`."""

    def register(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(home: Path | None, as_json: bool, **options: Any) -> None:
            from sagekin.record.layout import default_home

            chosen = home or click.get_current_context().obj or default_home()
            call = Call(chosen.expanduser().absolute(), as_json, ExitStack())
            try:
                with call.resources:
                    _with_files_explained(function, call, options)
            except SagekinError as error:
                message = complain(error)
                if not call.printed:
                    call.show({"ok": False, "error": message})
                sys.exit(error.exit_code)

        as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
        built = group.command(name or function.__name__)(run)
        return as_json(_HOME(built))

    return register


def _with_files_explained(
    function: Callable[..., None], call: Call, options: dict[str, Any]
) -> None:
    from sagekin.record import disk  # Not at the top, or `--help` would load the record's code.

    try:
        with disk.explained():
            function(call, **options)
    except StorageError as error:
        if isinstance(error.__cause__, BrokenPipeError):
            raise error.__cause__ from None  # The reader left, as `head` does: no error.
        if (typed := options.get("words")) and not hasattr(error, "__notes__"):
            error.add_note(f"This was not stored:\n{' '.join(typed)}")
        raise


def text_from(words: tuple[str, ...]) -> str:
    """The words of the command line, or standard input for `-`."""
    return text_in("-") if words == ("-",) else " ".join(words)


def text_in(file: str) -> str:
    """The text of a file, or of standard input for `-`."""
    from sagekin.memory.notes import MAX_TEXT

    try:
        with click.open_file(file, encoding="utf-8-sig") as opened:
            return str(opened.read(MAX_TEXT + 1).strip())
    except UnicodeDecodeError:
        name = "Standard input" if file == "-" else file
        raise InputError(f"{name} is not UTF-8 text. Convert it to UTF-8.") from None
