"""Commands for the agent's tools, and the secrets that they may use."""

import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.acts import governed, warden
from sagekin.interfaces.cli.app import Call, app, brief, command, say, text_from
from sagekin.language.plurals import counted


@app.group()
def tools() -> None:
    """List the tools, or add an MCP server's."""


@command("list", group=tools)
def list_tools(call: Call) -> None:
    """List every tool, with its arguments."""
    specs = governed(call).tools.specs()
    lines = [
        f"{spec.name} {{{', '.join(spec.parameters.get('properties', ()))}}}"
        f"  ({spec.source})  {brief(spec.description, 80)}"
        for spec in specs
    ]
    call.show({"tools": specs}, *lines)


def _pairs(texts: tuple[str, ...], mark: str) -> dict[str, str]:
    if any(mark not in text for text in texts):
        raise InputError(f"Write that as NAME{mark}VALUE.")
    parts = (text.partition(mark) for text in texts)
    return {name.strip(): value.strip() for name, _, value in parts}


@command(group=tools)
@click.argument("name")
@click.argument("words", metavar="URL | -- COMMAND...", nargs=-1, required=True)
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="For a command's environment.")
@click.option("--header", multiple=True, metavar="NAME:VALUE", help="For requests to a URL.")
@click.option("--client-id", default="", metavar="ID", help="For OAuth, if you registered an app.")
@click.option("--client-secret", default="", metavar="VALUE", help="That app's, if it has one.")
@click.option(
    "--timeout", type=click.FloatRange(0.1, 600), default=60, help="Seconds for one call (60)."
)
def add(
    call: Call,
    name: str,
    words: tuple[str, ...],
    env: tuple[str, ...],
    header: tuple[str, ...],
    client_id: str,
    client_secret: str,
    timeout: float,
) -> None:
    """Add an MCP server's tools, or refresh them.

    Values are recorded, so give a key as {{secret:NAME}}, from the vault. A server is a program
    of yours, and runs outside the sandbox.
    """
    from sagekin.actions.tools.servers import Server

    if words[0].lower().startswith(("http://", "https://")):
        server = Server(name, url=words[0], headers=_pairs(header, ":"), seconds=timeout)
        server = replace(server, client_id=client_id, client_secret=client_secret)
    else:
        try:
            quoted = len(words) == 1 and not shutil.which(words[0])
            program, *rest = shlex.split(words[0]) if quoted else words
        except ValueError:
            raise InputError("Cannot read that command. Give it after --, word by word.") from None
        if not (found := shutil.which(program)):
            raise InputError(f"There is no program {program}. Install it, or give its whole path.")
        # It will start in another folder. Links are kept, since one may select a venv.
        named = [Path(word).exists() and re.search("[./]", word) for word in rest]
        rest = [
            str(Path(w).absolute()) if is_path else w
            for w, is_path in zip(rest, named, strict=True)
        ]
        started_by = (str(Path(found).absolute()), *rest)
        server = Server(name, started_by, env=_pairs(env, "="), seconds=timeout)
    specs = governed(call).tools.add_server(server)
    added = f"Added {counted(len(specs), 'tool')}: {', '.join(spec.name for spec in specs)}."
    call.show({"tools": specs}, added, "Each asks first, until `sagekin law allow TOOL`.")


@command("remove", group=tools)
@click.argument("name")
def remove_server(call: Call, name: str) -> None:
    """Remove an MCP server and its tools."""
    governed(call).tools.remove_server(name)
    call.show({"removed": name}, f"Removed {name}.")


@app.group()
def vault() -> None:
    """Keep secrets that tools may use and no model sees."""


@command("set", group=vault)
@click.argument("name")
@click.option(
    "--tool", "names", multiple=True, required=True, help="fetch, run, a server or a tool of one."
)
@click.option("--host", "hosts", multiple=True, help="With fetch: send it to this host only.")
def keep(call: Call, name: str, names: tuple[str, ...], hosts: tuple[str, ...]) -> None:
    """Keep a secret, which you type or pipe in.

    An argument that holds {{secret:NAME}} gets it at the last moment, and `run` has it as $NAME.
    """
    from sagekin.actions.tools import web
    from sagekin.background.inbox import NOTIFY
    from sagekin.record.identity.vault import Scope

    scope = Scope(names, tuple(web.server_of(web.address(host))[0] for host in hosts))
    specs = [spec for spec in governed(call).tools.specs() if spec.effect in {"command", "outward"}]
    if hosts and set(names) != {"fetch"}:
        raise InputError("--host goes with --tool fetch alone.")
    known = {NOTIFY, *(name for spec in specs for name in (spec.name, spec.source))}
    for unknown in set(names) - known:
        say(f"{unknown} is not fetch, run, a server or an added tool, or not yet.", err=True)
    typed = sys.stdin.isatty()
    value = click.prompt(name, hide_input=True, err=True) if typed else text_from(("-",))
    governed(call).vault.keep(name, value, scope)
    call.show({"name": name} | vars(scope), f"Kept. Write it as {{{{secret:{name}}}}}.")
    if earlier := () if warden() else call.agent().forget(match=value, dry_run=True).erased:
        listed = " ".join(map(str, earlier))
        say(f"The record holds it from before. Run `sagekin forget {listed}`.", err=True)


@command("list", group=vault)
def list_secrets(call: Call) -> None:
    """List the secrets' names and who may use them."""
    scopes = governed(call).vault.scopes()
    lines = [f"{name}  {', '.join(s.tools + s.hosts)}" for name, s in scopes.items()]
    secrets = [{"name": name} | vars(scope) for name, scope in scopes.items()]
    call.show({"secrets": secrets}, *(lines or ["The vault is empty."]))


@command("remove", group=vault)
@click.argument("name")
def remove_secret(call: Call, name: str) -> None:
    """Delete a secret."""
    governed(call).vault.drop(name)
    call.show({"removed": name}, f"Removed {name}.")


@command(group=vault)
def rotate(call: Call) -> None:
    """Replace the agent's signing key.

    The new identity names the old as its parent, and old checkpoints still verify.
    """
    identity = call.agent(create=False).rotate_key()
    call.show(identity, f"id: {identity.id}", f"It succeeds {identity.lineage[-1]}.")
