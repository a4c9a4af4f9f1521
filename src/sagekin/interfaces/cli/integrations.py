"""Commands that let other programs in: tokens, the MCP server, and the hook."""

import json
import sys
from pathlib import Path

import click

from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.cli.app import Call, app, command, complain, say

BLOCKS = 2
"""The exit code with which Claude Code stops an act. It goes on after any other."""


@app.group()
def token() -> None:
    """Make and revoke tokens for programs that use `serve`."""


@command(group=token)
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    default=["chat"],
    metavar="SCOPE",
    help="chat (the default), read, sense, peer or owner. Only owner can approve.",
)
def add(call: Call, name: str, scopes: tuple[str, ...]) -> None:
    """Make a token, and print it this once."""
    secret = call.agent().tokens.issue(name, ",".join(scopes).split(","))
    call.show({"name": name, "token": secret}, secret)
    say(f"It is not shown again. `sagekin token revoke {name}` ends it.", dim=True, err=True)


@command("list", group=token)
def list_tokens(call: Call) -> None:
    """List the tokens, and what each may do."""
    from sagekin.record.identity.tokens import SCOPES

    tokens = call.agent().tokens.all().values()
    lines = [f"{t.name}  {s}: {SCOPES.get(s, '')}" for t in tokens for s in t.scopes]
    rows = [{"name": each.name, "scopes": each.scopes} for each in tokens]
    call.show({"tokens": rows}, *(lines or ["None yet. `sagekin token add NAME` makes one."]))


@command(group=token)
@click.argument("name")
def revoke(call: Call, name: str) -> None:
    """End a token at once."""
    call.agent().tokens.revoke(name)
    call.show({"revoked": name}, f"Revoked {name}.")


def _ourselves(call: Call, name: str) -> list[str]:
    """A host has neither this shell's PATH nor its SAGEKIN_HOME."""
    return [sys.executable, "-P", "-m", "sagekin", name, "--home", str(call.home)]


def _print_settings(call: Call, settings: object) -> None:
    call.show(settings, json.dumps(settings, indent=2))


@command()
@click.option("--settings", is_flag=True, help="Only print the entry for a host's MCP settings.")
def mcp(call: Call, settings: bool) -> None:
    """Give other agents memory and governed acts, over MCP.

    A host starts this, and speaks to it on standard input and output.
    """
    if settings:
        program, *args = _ourselves(call, "mcp")
        return _print_settings(
            call, {"mcpServers": {"sagekin": {"command": program, "args": args}}}
        )
    try:
        from sagekin.interfaces.mcp import server
    except ModuleNotFoundError:
        raise InputError("That needs an extra. In sagekin's folder: pip install '.[mcp]'") from None
    return server(call.agent()).run()


@command()
@click.option("--settings", is_flag=True, help="Only print what goes in .claude/settings.json.")
@click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that the law takes for the workspace. Default: the agent's.",
)
@click.option("--sandboxed", is_flag=True, help="Claude Code's own sandbox is on.")
def hook(call: Call, settings: bool, workspace: Path | None, sandboxed: bool) -> None:
    """Apply your law to Claude Code's acts, and record them.

    Claude Code runs this before and after each tool. If it cannot rule, the act is blocked.
    """
    from sagekin.interfaces import claude_code

    if settings:
        line = _ourselves(call, "hook") + ["--sandboxed"] * sandboxed
        return _print_settings(call, claude_code.settings(line))
    asked = claude_code.HookCall.read(sys.stdin.buffer.read(claude_code.MAX_INPUT + 1))
    try:
        with claude_code.overseeing(call.home, workspace) as oversight:
            answer = claude_code.answer(oversight, asked, sandboxed=sandboxed)
    except (SagekinError, OSError, RecursionError) as error:
        complain(error if isinstance(error, SagekinError) else SagekinError(str(error)))
        raise SystemExit(BLOCKS if asked.hook_event_name == "PreToolUse" else 1) from None
    return call.show(answer, json.dumps(answer))
