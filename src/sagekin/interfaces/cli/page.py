"""The command that opens the web page."""

import click

from sagekin.errors import SagekinError
from sagekin.interfaces.cli.app import Call, command, say
from sagekin.interfaces.cli.serve import PORT


@command("open")
@click.option("--port", type=click.IntRange(0, 65_535), help="For `serve`, if it must be started.")
@click.option("--no-browser", is_flag=True, help="Only print the link, which works once.")
def open_(call: Call, port: int | None, no_browser: bool) -> None:
    """Open the agent's page in your browser, signed in.

    It starts `serve` in the background, unless that is running. `serve --stop` ends it.
    """
    import os
    import webbrowser

    from sagekin.interfaces import running

    home = call.agent().home
    if not (address := running.find(home)):
        address = running.start(home, PORT * running.is_free(PORT) if port is None else port)
        say("It now runs in the background. `sagekin serve --stop` ends that.", dim=True, err=True)
    link = f"{address.url}/#ticket={_ticket(call, address.url)}"
    # With no desktop, Python would start a browser for the terminal, which cannot show the page.
    os.environ.pop("TERM", None)
    is_opened = not no_browser and webbrowser.open(link)
    told = f"Opened {address.url}" if is_opened else f"Open this link within ten minutes: {link}"
    call.show({"url": address.url, "link": link, "opened": is_opened}, told)


def _ticket(call: Call, url: str) -> str:
    import httpx

    from sagekin.interfaces.http.access import token_of

    headers = {"Authorization": f"Bearer {token_of(call.home)[0]}"}
    try:
        response = httpx.post(f"{url}/api/tickets", headers=headers, trust_env=False, timeout=60)
    except httpx.HTTPError as error:
        raise SagekinError(f"`serve` is not answering at {url} ({error}).") from None
    if not response.is_success:
        raise SagekinError(
            f"`serve` at {url} was started with another SAGEKIN_TOKEN. Set the same one here."
        )
    return str(response.json()["ticket"])
