"""Commands for the agent that runs all the time, and for what it has to tell."""

import os
import signal
import sys
import time
from contextlib import suppress
from datetime import timedelta
from urllib.parse import quote

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.app import WITHOUT, Call, command, say
from sagekin.interfaces.cli.lines import notice_lines

PORT = 7243
INBOX_POLL_SECONDS = 0.5
# What a service needs of this shell's settings. Keys and tokens stay out of a printed file.
_PASSED_ON = ("SAGEKIN_CACHE", "SAGEKIN_THREADS", "SAGEKIN_ENGINE_IDLE", "OLLAMA_HOST", "PATH")


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=PORT,
    help=f"Default: {PORT}. 0 takes a free one.",
)
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: loopback.")
@click.option(
    "--allow-host", "names", multiple=True, metavar="NAME", help="A name that clients call it by."
)
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="ORIGIN",
    help="A site or an app whose pages may call it, such as app://obsidian.md.",
)
@click.option(
    "--dream-after",
    type=click.FloatRange(0, 10**6),
    default=10,
    metavar="MINUTES",
    help="How long you must be away before it dreams. Default: 10.",
)
@click.option(
    "--unit",
    type=click.Choice(["systemd", "launchd"]),
    help="Only print the file that has this run as a service.",
)
@click.option("--stop", is_flag=True, help="Only end the one that is running.")
@WITHOUT
def serve(
    call: Call,
    port: int,
    host: str,
    names: tuple[str, ...],
    origins: tuple[str, ...],
    dream_after: float,
    unit: str | None,
    stop: bool,
    without: tuple[str, ...],
) -> None:
    """Keep the agent running, with its web page and APIs.

    Other commands work meanwhile. --without also takes a dimension of salience: surprise, novelty,
    arousal, reward or conflict.
    """
    from sagekin.interfaces import running

    if stop:
        stopped = running.stop(call.home)
        return call.show({"stopped": stopped}, "Stopped." if stopped else "It was not running.")
    if unit:
        options = ["--port", str(port), "--dream-after", f"{dream_after:g}"]
        options += [f"--host={host}", *(f"--allow-host={each}" for each in names)]
        options += [f"--allow-origin={each}" for each in origins]
        return _print_unit(call, unit, options + [f"--without={each}" for each in without])
    from sagekin.background.life import Life
    from sagekin.fleet.attendance import attending
    from sagekin.interfaces.http import access, server

    agent, allowed = call.agent(), list(map(access.origin_in, origins))
    life = Life(agent, without=without, dream_after=timedelta(minutes=dream_after))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), life, server.listen(host, port) as listening:
        token, place = access.token_of(agent.home)
        url = _url(*listening.getsockname()[:2])
        app = server.application(agent, life, token, (host, *names), allowed)
        life.start()
        call.show({"url": url, "token_in": place})
        say(f"{agent.profile.name} is awake. Ctrl-C stops it.", err=True)
        # A service's log is no place for the token.
        say(f"Open {url}/{f'#token={quote(token)}' * sys.stderr.isatty()}", err=True)
        say(f"OpenAI clients: {url}/v1. Your token is in {place}", dim=True, err=True)
        with running.announced(agent.home, url), attending(agent):
            server.serving(app).run([listening])
    return None


def _url(address: str, port: int) -> str:
    from ipaddress import ip_address

    if not ip_address(address).is_loopback:
        say("Other machines can reach it, and nothing is encrypted. Put TLS before it.", err=True)
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://{f'[{name}]' if ':' in name else name}:{port}"


def _print_unit(call: Call, kind: str, options: list[str]) -> None:
    from sagekin.interfaces import service_files

    words = [sys.executable, "-P", "-m", "sagekin", "serve", "--home", str(call.home), *options]
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    text = (service_files.systemd if kind == "systemd" else service_files.launchd)(
        words, environment
    )
    call.show({"unit": text}, text)
    if kind == "launchd":
        say("Save it as ~/Library/LaunchAgents/local.sagekin.plist.", dim=True, err=True)


@command()
@click.option("-n", "count", type=click.IntRange(1, 10**6), default=50, help="How many.")
@click.option("--all", "seen_too", is_flag=True, help="The newest, whether shown before or not.")
@click.option("--forward", metavar="URL", help="Also POST later ones there. `off` ends that.")
@click.option("--wait", is_flag=True, help="If there is nothing new, wait until there is.")
def inbox(call: Call, count: int, seen_too: bool, forward: str | None, wait: bool) -> None:
    """Show what the agent has to tell you.

    Each notification is shown once, here or at the next chat. A key in the URL can be given as
    {{secret:NAME}}, from `vault set NAME --tool notify`.
    """
    agent = call.agent()
    if forward is not None:
        url = None if forward.lower() == "off" else forward
        if url and "://" not in url:
            raise InputError("Give the whole URL, as https://example.org/hook, or `off`.")
        agent.forward_inbox(url)
        told = f"`serve` sends them to {url}." if url else "They are not forwarded."
        return call.show({"forward": url}, told)
    while not (notices := agent.inbox(count, seen_too=seen_too)) and wait:
        time.sleep(INBOX_POLL_SECONDS)
    lines = [line for notice in notices for line in notice_lines(notice)]
    if not seen_too and (more := agent.unread()):
        lines.append(f"{more:,} more wait.")
    empty = "Nothing." if seen_too else "Nothing new. --all shows earlier ones."
    return call.show({"notifications": notices}, *(lines or [empty]))
