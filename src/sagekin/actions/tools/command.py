"""The `run` tool: a shell command in the sandbox, with limits on its time and output."""

import hashlib
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sagekin.actions.tools import sandbox
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Args, Effect, Place, Result, Target, takes
from sagekin.errors import InputError

SECONDS = 60
OUTPUT_BYTES = 1_000_000
MAX_COMMAND = 100_000
ON_A_COPY = "# On a copy:\n"
"""A command that begins so cannot change the workspace. See `sandbox.wrapper`."""
REWRITTEN = "A file that the command names has changed since it was asked for. Ask again."
_REFUSED = re.compile("Read-only file system|Permission denied|resource busy")


class Run:
    name = "run"
    description = "Run a shell command in the workspace. It has no network."
    parameters = takes("command")
    effect: Effect = "command"

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        command = args["command"].strip()
        if not 0 < len(command.encode()) <= MAX_COMMAND or "\0" in command:
            raise InputError(f"A command is text of 1 to {MAX_COMMAND:,} bytes.")
        state = _state_of_scripts(command, place)
        return [Target("command", state=state, command=command, sandboxed=sandbox.is_available())]

    def run(self, args: Args, place: Place) -> Result:
        confined, on_a_copy = sandbox.is_available(), args["command"].startswith(ON_A_COPY)
        if on_a_copy and not confined:
            return Result(f"A copy needs the sandbox. {sandbox.why_missing()}", failed=True)
        wrapper = sandbox.wrapper(place, on_a_copy=on_a_copy) if confined else []
        environment = {"PATH": sandbox.PATH, "HOME": "/tmp", "LANG": "C.UTF-8"}
        with subprocess.Popen(
            [*wrapper, "/bin/sh", "-c", args["command"]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=place.workspace,
            env=environment | dict(place.secrets),
            start_new_session=True,
        ) as process:
            try:
                output, trouble = _watch(process)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        if not trouble and process.returncode:
            trouble = f"It exited with status {process.returncode}."
        text = output.decode(errors="replace")
        if (
            trouble
            and (place.unreadable or place.unwritable or place.banned)
            and _REFUSED.search(text)
        ):
            trouble += " The sandbox enforces your rules too: see `sagekin law show`."
        return Result(
            f"{text.rstrip()}\n{trouble}".strip() if trouble else text, failed=bool(trouble)
        )


def _state_of_scripts(command: str, place: Place) -> str:
    """Of the files that it names, so that an approval is for what they held. A log may grow."""
    words = sorted(set(re.findall(r"""[^\s;&|<>()'"=`]+|(?<=')[^']+|(?<=")[^"]+""", command)))
    folders = [place.workspace / each for each in [".", *re.findall(r"\bcd +([\w./-]+)", command)]]
    named = (os.path.realpath(folder / word) for folder in folders[:8] for word in words[:200])
    files = [Path(each) for each in named if os.path.isfile(each)]  # noqa: PTH113
    states = [
        paths.state_of(file)
        for file in files
        if file.is_relative_to(place.workspace) and os.access(file, os.R_OK)
        if ".log" not in file.suffixes
    ]
    return hashlib.sha256("".join(states).encode()).hexdigest() if states else ""


def _watch(process: subprocess.Popen[bytes]) -> tuple[bytes, str]:
    """The output, and which limit ended it, if any."""
    assert process.stdout
    output, deadline = bytearray(), time.monotonic() + SECONDS
    late = f"It was stopped after {SECONDS} s."
    while len(output) <= OUTPUT_BYTES:
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([process.stdout], [], [], left)[0]:
            return bytes(output), late
        if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            try:
                process.wait(left)
            except subprocess.TimeoutExpired:
                return bytes(output), late
            return bytes(output), ""
        output += chunk
    return bytes(output[:OUTPUT_BYTES]), f"It was stopped after {OUTPUT_BYTES:,} bytes of output."
