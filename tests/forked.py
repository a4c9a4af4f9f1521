"""Running a command in a process that is forked from one which has done its imports already."""

import atexit
import multiprocessing.util
import os
import runpy
import sys
import tempfile
import time
from pathlib import Path

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["__main__", "httpx", "sagekin.actions.gate", "sagekin.agent", "sagekin.interfaces.cli.app"]
)
multiprocessing.util.get_temp_dir()  # Made now, it outlasts the tests' own temporary folder.
STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}


def run(arguments, stdin, env):
    """Gives the exit code, the output and the errors."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "stdin").write_text(stdin)
        process = _processes.Process(target=_main, args=(arguments, env, folder))
        process.start()
        process.join(600)
        process.kill()
        return process.exitcode, (folder / "stdout").read_text(), (folder / "stderr").read_text()


def _main(arguments, env, folder):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir, sys.argv = None, ["sagekin", *arguments]
    for number, (name, mode) in enumerate(STREAMS.items()):
        with (folder / name).open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    try:
        runpy.run_module("sagekin", run_name="__main__")
    finally:
        atexit._run_exitfuncs()
