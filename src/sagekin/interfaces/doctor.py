"""Checks of an installation. They download nothing and load no language model."""

import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sagekin.actions.tools import sandbox
from sagekin.agent import Agent
from sagekin.errors import ModelError, SagekinError
from sagekin.language.plurals import counted
from sagekin.models import hub, sentences, weights
from sagekin.models.carriers import builds, kernels, tuning
from sagekin.models.encoders import Embedder
from sagekin.record.layout import KEY
from sagekin.reports.health import LOW_DISK_BYTES

GPU_DEVICES = (Path("/dev/nvidia0"), Path("/dev/kfd"))
"""Of the NVIDIA and AMD drivers, on Linux."""


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def examine(home: Path) -> Iterator[Check]:
    """A check of each part, or of the home alone if that does not open."""
    try:
        opened = Agent.open(home)
    except SagekinError as error:
        yield Check("home", False, str(error))
        return
    with opened:
        for name, check in _CHECKS.items():
            try:
                yield Check(name, True, check(opened))
            except (SagekinError, OSError) as error:
                yield Check(name, False, str(error))


def _home(agent: Agent) -> str:
    for path, mode in ((agent.home, "700"), (agent.home / KEY, "600")):
        if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise SagekinError(f"Other users can reach {path}. Run `chmod {mode}` on it.")
    if not os.access(agent.home, os.W_OK):
        raise SagekinError(f"{agent.home} is read-only, so nothing can be remembered.")
    return f"{agent.home} is private and writable"


def _disk(agent: Agent) -> str:
    free = shutil.disk_usage(agent.home).free
    if free < LOW_DISK_BYTES + agent.record.path.stat().st_size:
        raise SagekinError(f"Only {free / 1e6:,.0f} MB is free, and `forget` rewrites the record.")
    return f"{free / 1e9:,.1f} GB free"


def _record(agent: Agent) -> str:
    with agent.record.reading() as db:
        [verdict] = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise SagekinError(f"The database is damaged ({verdict}). Restore a backup.")
    return f"{agent.verify():,} events verify"


def _model(agent: Agent) -> str:
    choice = agent.model
    if choice.scheme != "embedded":
        info = agent.carrier.describe()
        return f"{info.model} on {info.engine} at {info.where}"
    file = weights.on_disk(choice.spec)
    if file is None and not choice.spec.startswith("/"):
        return f"{choice.spec} is fetched into {hub.cache_folder()} at the first question"
    if file is None or not weights.is_gguf(file):
        raise SagekinError(f"{file or choice.spec} is gone or damaged. Fetch it again.")
    return f"{file}, sha256 {weights.sha256(file)[:16]}…"


def _engine(agent: Agent) -> str:
    if not find_spec("xllamacpp"):
        raise SagekinError("The embedded engine is not installed. Install sagekin again.")
    build = agent.engine()
    return f"{build.name}, on {' and '.join(build.gpus()) or 'the CPU'}"


def _speed(agent: Agent) -> str:
    if agent.model.scheme != "embedded":
        return "that of the server"
    setup = builds.in_force()
    is_idle = any(device.exists() for device in GPU_DEVICES) and not setup.build.gpus()
    gpu = "a GPU is idle: give `sagekin model engine` a llama-server built for it. On the CPU, "
    return gpu * is_idle + _speed_of(setup)


def _speed_of(setup: builds.Setup) -> str:
    if setup.engine == builds.BUILT_IN and kernels.suit_this_processor():
        try:
            kernels.obtain()
        except ModelError as error:
            return f"this processor could read several times as fast. {error}"
        if not setup.tuning.kernels:
            return f"{setup.tuning}. The faster kernels are off; `sagekin model tune` tries them"
    advice = "" if tuning.saved() else ". `sagekin model tune` looks for a faster setup"
    return f"{setup.tuning}{advice}"


def _embedder(agent: Agent) -> str:
    choice = agent.index.embedder
    if (
        not choice.spec.startswith("/")
        and not hub.cached_path(choice.spec, "tokenizer.json").exists()
    ):
        return f"{choice.spec} is fetched at the first search"
    Embedder(choice).embed(["a test"])
    return f"{choice.spec} runs, with {agent.index.backlog():,} records still to embed"


def _classifier(agent: Agent) -> str:
    if not sentences.is_on_disk():
        return f"{sentences.REPO} is fetched at the first message"
    sentences.SentenceEncoder().embed(["a test"])
    return f"{sentences.REPO} runs"


def _law(agent: Agent) -> str:
    law = agent.law.show()
    return f"the {law.preset} preset and {counted(len(law.rules), 'signed rule')}"


def _sandbox(agent: Agent) -> str:
    if sandbox.is_available():
        return "commands run in bubblewrap"
    return f"none, so every command asks first. {sandbox.why_missing()}"


_CHECKS = {"home": _home, "disk": _disk, "record": _record, "model": _model, "embedder": _embedder}
_CHECKS |= {"intents": _classifier, "engine": _engine, "speed": _speed}
_CHECKS |= {"law": _law, "sandbox": _sandbox}
