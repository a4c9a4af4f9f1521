"""The two builds of llama.cpp that an engine can run: the wheel's, or the owner's llama-server."""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from platformdirs import user_config_path

from sagekin.errors import InputError, ModelError
from sagekin.models.carriers import kernels, tuning
from sagekin.models.carriers.tuning import LONG_GUESS, Tuning

BUILT_IN = "built-in"
_PR_SET_PDEATHSIG = 1
_GPU = re.compile(r"^\s+\S+: (.+) \([1-9]\d* MiB", re.M)


@dataclass(frozen=True)
class Launch:
    model: str
    context: int
    tuning: Tuning
    socket: Path
    key: str
    slots: Path

    @property
    def matched(self) -> int:
        """How many of the last tokens must be found in the prompt, for a guess to be made."""
        return 2 if self.tuning.guess >= LONG_GUESS else 3


class Build(Protocol):
    """Both put as many layers as fit on any GPU that they were built for."""

    @property
    def name(self) -> str: ...

    def gpus(self) -> list[str]: ...

    def serving(self, launch: Launch) -> AbstractContextManager[int]:
        """Gives the pid of the process that serves, once it is ready."""


class Wheel:
    name = BUILT_IN

    def gpus(self) -> list[str]:
        import xllamacpp

        devices = xllamacpp.get_device_info()
        return [each["description"] for each in devices if each["type"].name.endswith("GPU")]

    @contextmanager
    def serving(self, launch: Launch) -> Iterator[int]:
        if launch.tuning.kernels:
            ctypes.CDLL(str(kernels.library()), ctypes.RTLD_GLOBAL)
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = launch.model
        params.hostnames = [str(launch.socket)]
        params.api_keys = [launch.key]
        params.ui = False
        params.n_ctx = launch.context
        params.n_parallel = 1
        params.n_gpu_layers = -1  # As many as fit.
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = launch.tuning.threads
        params.n_batch = params.n_ubatch = launch.tuning.batch
        if launch.tuning.guess:
            kinds = xllamacpp.common_speculative_type
            params.speculative.types = [kinds.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
            params.speculative.ngram_simple.size_n = launch.matched
            params.speculative.ngram_simple.size_m = launch.tuning.guess
        params.slot_save_path = f"{launch.slots}/"
        params.cache_ram_mib = 0
        # The weights are repacked for the CPU anyway; a mapped copy would add 1.5 GB.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        params.warmup = False
        params.verbosity = 1
        self._server = xllamacpp.Server(params)  # It serves until this process ends.
        yield os.getpid()


@dataclass(frozen=True)
class Program:
    name: str

    def gpus(self) -> list[str]:
        try:
            listed = subprocess.run(
                [self.name, "--list-devices"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=60,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ModelError(f"Cannot run {self.name} ({error}). {self.advice}") from None
        if "Available devices" not in listed:
            raise ModelError(f"{self.name} does not answer as llama-server does. {self.advice}")
        return _GPU.findall(listed)

    @property
    def advice(self) -> str:
        return f"Choose another with `sagekin model engine`, or `sagekin model engine {BUILT_IN}`."

    @contextmanager
    def serving(self, launch: Launch) -> Iterator[int]:
        options = {
            "--model": launch.model,
            "--host": launch.socket,
            "--ctx-size": launch.context,
            "--parallel": 1,
            "--verbosity": 1,
            "--threads": launch.tuning.threads,
            "--batch-size": launch.tuning.batch,
            "--ubatch-size": launch.tuning.batch,
            "--slot-save-path": f"{launch.slots}/",
        }
        if launch.tuning.guess:  # Only `model tune` asks for it, having seen this build take it.
            options["--spec-type"] = "ngram-simple"
            options["--spec-ngram-simple-size-n"] = launch.matched
            options["--spec-ngram-simple-size-m"] = launch.tuning.guess
        command = [self.name, "--jinja", "--no-webui", "--no-warmup", "--offline"]
        command += [str(word) for option in options.items() for word in option]
        # Releases spell these differently, and they ignore an unknown variable but not a flag.
        memory = {"LLAMA_ARG_CACHE_RAM": "0", "LLAMA_ARG_LOAD_MODE": "none", "LLAMA_ARG_MMAP": "0"}
        environment = memory | dict(os.environ) | {"LLAMA_API_KEY": launch.key}
        with subprocess.Popen(command, env=environment, preexec_fn=_die_with_parent) as process:
            try:
                while not _is_healthy(launch.socket):
                    if process.poll() is not None:
                        sys.exit(f"Error: {ending(process.returncode)}")
                    time.sleep(0.05)
                yield process.pid
            finally:
                process.kill()


def ending(status: int) -> str:
    """A build for another processor prints nothing, so only its signal says why it failed."""
    return f"it ended with: {signal.strsignal(-status) if status < 0 else f'status {status}'}"


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _is_healthy(socket: Path) -> bool:
    import httpx

    transport = httpx.HTTPTransport(uds=str(socket), verify=False)
    with suppress(httpx.HTTPError), httpx.Client(transport=transport) as client:
        return client.get("http://localhost/health").is_success
    return False


def _setting() -> Path:
    """A link to the program. It belongs to the machine, so no home or backup carries it."""
    return user_config_path("sagekin") / "llama-server"


def chosen() -> Build:
    return Program(str(_setting().readlink())) if _setting().is_symlink() else Wheel()


def choose(name: str) -> None:
    """`name` is a path, a program on PATH, or `built-in`. What was tuned before is dropped."""
    if name.lower() == BUILT_IN:
        tuning.file().unlink(missing_ok=True)
        return _setting().unlink(missing_ok=True)
    if not (found := shutil.which(Path(name).expanduser() if "~" in name else name)):
        raise InputError(f"{name} is not a program. Give the path of llama-server, or {BUILT_IN}.")
    program = Program(str(Path(found).absolute()))
    program.gpus()  # Refuses any other program.
    _setting().parent.mkdir(parents=True, exist_ok=True)
    _setting().unlink(missing_ok=True)
    tuning.file().unlink(missing_ok=True)
    return _setting().symlink_to(program.name)


@dataclass(frozen=True)
class Setup:
    """All that decides how fast a model runs here."""

    engine: str
    tuning: Tuning

    @property
    def build(self) -> Build:
        return Wheel() if self.engine == BUILT_IN else Program(self.engine)

    def __str__(self) -> str:
        return f"{self.engine} with {self.tuning}"


def in_force() -> Setup:
    if isinstance(build := chosen(), Program) and not shutil.which(build.name):
        raise ModelError(f"The engine {build.name} is gone. {build.advice}")
    return Setup(build.name, tuning.in_force(is_built_in=build.name == BUILT_IN))
