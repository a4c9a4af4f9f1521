"""Commands for running the gate under another Unix user."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from sagekin.interfaces.cli.app import Call, app, command

_PATH = click.Path(path_type=Path, readable=False)


@app.group()
def warden() -> None:
    """Put the gate under another Unix user."""


@command(group=warden)
@click.option("--socket", type=_PATH, required=True, help="Where to listen.")
@click.option("--owner", required=True, metavar="USER", help="Who approves and makes law.")
@click.option("--agent", required=True, metavar="USER", help="Who the agent runs as.")
@click.option("--workspace", type=_PATH, required=True, metavar="DIR", help="Where acts happen.")
def serve(call: Call, socket: Path, owner: str, agent: str, workspace: Path) -> None:
    """Run a warden, with its own law and vault in --home.

    The owner then runs pending, approve, deny, undo, law, tools and vault with the socket's path
    in SAGEKIN_WARDEN.
    """
    from sagekin.actions.warden.server import Users, Warden

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Warden(call.home, socket.absolute(), workspace.resolve(), Users.named(owner, agent)).serve()
    call.show({"stopped": True})


@command(group=warden)
@click.argument("socket", type=_PATH)
def use(call: Call, socket: Path) -> None:
    """Have the agent answer to the warden on SOCKET."""
    agent = call.agent()
    agent.use_warden(socket)
    call.show(agent.warden, f"Acts now go to the warden at {agent.warden.socket}.")


@command(group=warden)
def leave(call: Call) -> None:
    """Go back to the agent's own gate and law."""
    call.agent(create=False).use_warden(None)
    call.show({"socket": None}, "Acts now go to the agent's own gate.")
