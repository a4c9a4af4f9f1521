"""Commands that set up what `serve` does: schedules, folders, orders, sensors and MQTT."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.acts import warden
from sagekin.interfaces.cli.app import Call, app, brief, command, say, text_from

if TYPE_CHECKING:
    from sagekin.agent import Agent
    from sagekin.background.schedules import Scheduled


def _needs_serve(agent: "Agent") -> None:
    if not agent.is_serving:
        say("This takes effect while `sagekin serve` runs.", dim=True, err=True)


def _removed(call: Call, seq: int) -> None:
    call.show({"removed": seq}, f"Removed #{seq}.")


@app.group()
def schedule() -> None:
    """Run a request, or show a reminder, at set times."""


def _job(job: "Scheduled") -> dict[str, object]:
    return vars(job) | {"next": job.next.isoformat()}


def _job_line(job: "Scheduled") -> str:
    kind = "reminder" if job.reminder else "request"
    due = f"{job.next:%a %Y-%m-%d %H:%M} {job.zone}"
    return f"#{job.seq}  {due}  ({job.when}; {kind})  {brief(job.text)}"


@command("add", group=schedule)
@click.argument("when")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--tz", metavar="ZONE", help="As Europe/Berlin. Default: yours, from `init --tz`.")
@click.option("--reminder", is_flag=True, help='Only show it, as for "Remind me to…".')
def add_job(call: Call, when: str, words: tuple[str, ...], tz: str | None, reminder: bool) -> None:
    """Add one. WHEN is cron, or words such as "every weekday at 8:30" or "in 2 hours"."""
    agent = call.agent()
    job = agent.schedule(when, text_from(words), tz=tz, reminder=reminder)
    call.show(_job(job) | {"jobs": [_job(job)]}, _job_line(job))
    if not job.reminder:
        _needs_serve(agent)


@command("list", group=schedule)
def list_jobs(call: Call) -> None:
    """List them, soonest first."""
    jobs = call.agent().jobs()
    call.show({"jobs": list(map(_job, jobs))}, *(map(_job_line, jobs) if jobs else ["None."]))


@command("remove", group=schedule)
@click.argument("seq", type=int)
def remove_job(call: Call, seq: int) -> None:
    """Remove one."""
    call.agent(create=False).unschedule(seq)
    _removed(call, seq)


@app.group()
def watch() -> None:
    """Remember a folder's files as they come and change."""


def _folders(agent: "Agent") -> dict[int, str]:
    return {seq: each.target for seq, each in agent.sensors().items() if each.kind == "folder"}


@command("add", group=watch)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def add_folder(call: Call, folder: Path) -> None:
    """Watch a folder and those below it."""
    agent = call.agent()
    seq = agent.watch(folder)
    call.show({"seq": seq, "folder": _folders(agent)[seq]}, f"#{seq}  {_folders(agent)[seq]}")
    _needs_serve(agent)


@command("list", group=watch)
def list_folders(call: Call) -> None:
    """List the watched folders."""
    folders = _folders(call.agent()).items()
    lines = [f"#{seq}  {path}{'' if Path(path).is_dir() else '  (gone)'}" for seq, path in folders]
    rows = [{"seq": seq, "folder": path} for seq, path in folders]
    call.show({"folders": rows}, *(lines or ["None."]))


@command("remove", group=watch)
@click.argument("named", metavar="SEQ|DIR")
def remove_folder(call: Call, named: str) -> None:
    """Stop watching a folder. What was remembered stays."""
    agent, path = call.agent(create=False), str(Path(named).expanduser().resolve())
    for seq, folder in _folders(agent).items():
        if path == folder or named.removeprefix("#") == str(seq):
            agent.remove_sensor(seq)
            return _removed(call, seq)
    raise InputError(f"{named} is not watched. `sagekin watch list` shows what is.")


@app.group()
def order() -> None:
    """Say what to do when something happens."""


@command("add", group=order)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def add_order(call: Call, words: tuple[str, ...]) -> None:
    """Add a standing order.

    \b
    when a file lands in inbox/, file it
    when freezer is above -10, tell me
    when door is open, publish ON to hall/lamp/set
    when a message arrives on alerts, append it to alerts.log
    """
    agent = call.agent()
    seq = agent.order(text_from(words))
    understood = agent.orders()[seq].understood
    call.show({"seq": seq, "understood": understood}, f"#{seq}  {understood}")
    _needs_serve(agent)


@command("list", group=order)
def list_orders(call: Call) -> None:
    """List the standing orders, as they were understood."""
    orders = call.agent().orders().items()
    rows = [{"seq": seq, "text": each.text, "understood": each.understood} for seq, each in orders]
    call.show({"orders": rows}, *([f"#{s}  {each.understood}" for s, each in orders] or ["None."]))


@command("remove", group=order)
@click.argument("seq", type=int)
def remove_order(call: Call, seq: int) -> None:
    """Withdraw a standing order."""
    call.agent(create=False).cancel_order(seq)
    _removed(call, seq)


@app.group()
def sensor() -> None:
    """List what it senses, or add a plugin's sensor."""


@command("list", group=sensor)
def list_sensors(call: Call) -> None:
    """List the sensors, and the sources that have reported in recent hours."""
    agent = call.agent()
    sensors, compared, sources = agent.sensors(), agent.comparisons(), agent.sources()
    lines = ["machine", "hook"]
    lines += [f"{agent.broker}  {' '.join(agent.broker.topics)}"] if agent.broker else []
    lines += [f"#{seq}  {each}" for seq, each in sensors.items()]
    lines += [f"#{seq}  compares {', '.join(each.sources)}" for seq, each in compared.items()]
    lines += ["", "Observations, counted at the end of each hour:"] * bool(sources)
    document = {
        "sensors": [{"seq": seq} | vars(each) for seq, each in sensors.items()],
        "comparisons": [{"seq": seq} | vars(each) for seq, each in compared.items()],
        "broker": agent.broker,
        "sources": sources,
    }
    call.show(document, *lines, *(f"{count:8,}  {name}" for name, count in sources.items()))


@command("add", group=sensor)
@click.argument("kind")
@click.argument("target", default="")
def add_sensor(call: Call, kind: str, target: str) -> None:
    """Add a sensor that an installed package provides."""
    agent = call.agent()
    seq = agent.add_sensor(kind, target)
    call.show({"seq": seq}, f"#{seq}  {agent.sensors()[seq]}")
    _needs_serve(agent)


@command(group=sensor)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
def compare(call: Call, sources: tuple[str, ...]) -> None:
    """Say that these sources measure the same thing. Three can outvote one that lies."""
    seq = call.agent().compare(sources)
    call.show({"seq": seq}, f"#{seq}  compares {', '.join(sources)}")


@command("remove", group=sensor)
@click.argument("seq", type=int)
def remove_sensor(call: Call, seq: int) -> None:
    """Remove a sensor or a comparison."""
    agent = call.agent(create=False)
    (agent.stop_comparing if seq in agent.comparisons() else agent.remove_sensor)(seq)
    _removed(call, seq)


@app.group()
def mqtt() -> None:
    """Connect to an MQTT broker."""


def _use_broker(call: Call, url: str | None, topics: tuple[str, ...]) -> None:
    from sagekin.actions.tools.broker import Broker

    if remote := warden():
        remote.tools.use_broker(Broker.at(url, topics) if url else Broker())
    else:
        call.agent().use_broker(url, topics)


@command("use", group=mqtt)
@click.argument("url")
@click.argument("topics", metavar="[TOPIC]...", nargs=-1)
def use_broker(call: Call, url: str, topics: tuple[str, ...]) -> None:
    """Listen to these topics, and offer the tool mqtt_publish.

    URL is as mqtt://user@host:1883 or mqtts://host. A password goes in the vault:
    `sagekin vault set MQTT_PASSWORD --tool mqtt_publish`.
    """
    _use_broker(call, url, topics)
    heard = f"`serve` listens to {', '.join(topics)}." if topics else "No topic is listened to."
    asks = "A publish asks first, until `sagekin law allow mqtt_publish TOPIC`."
    call.show({"broker": url, "topics": topics}, heard, asks)


@command("off", group=mqtt)
def leave_broker(call: Call) -> None:
    """Stop listening and publishing."""
    _use_broker(call, None, ())
    call.show({"broker": None}, "There is no broker now.")
