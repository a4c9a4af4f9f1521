"""Seconds to a whole answer after a restart, and when warm, beside nanobot on the same engine.

    python benchmarks/restart.py sagekin
    python benchmarks/restart.py nanobot PATH/TO/bin/nanobot

Each side is timed as whole processes. "After a restart" includes loading the model.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from sagekin.models import weights

FACTS = ["I live in Lisbon.", "My dentist is Dr Ito.", "My bike is a green Brompton."]
QUESTIONS = ["Where do I live?", "Who is my dentist?", "What bike do I have?"]


def timed(command: list, **options) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    print("  ", " ".join(done.stdout.split())[:120], file=sys.stderr)
    return time.perf_counter() - start


def sagekin(folder: Path) -> list[float]:
    command = [sys.executable, "-m", "sagekin", "--home", folder]
    for fact in FACTS:
        timed([*command, "remember", fact])
    timed([*command, "ask", "Hello."])
    timed([*command, "model", "stop"])
    return [timed([*command, "ask", question]) for question in QUESTIONS]


@contextmanager
def nanobot_on(url: str, folder: Path, program: str):
    """Gives a function that times one question."""
    workspace = folder / "workspace"
    (workspace / "memory").mkdir(parents=True)
    (workspace / "memory/MEMORY.md").write_text("\n".join(FACTS))
    defaults = {"workspace": str(workspace), "model": "smollm3", "provider": "custom"}
    defaults |= {"maxTokens": 512, "temperature": 0}
    provider = {"apiKey": "none", "apiBase": url}
    config = folder / "config.json"
    config.write_text(
        json.dumps({"agents": {"defaults": defaults}, "providers": {"custom": provider}})
    )
    with socket.socket() as closed:
        # nanobot tries to download a tokenizer. A proxy that refuses keeps it on this machine.
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        environment = os.environ | {
            "HOME": str(folder),
            "https_proxy": proxy,
            "no_proxy": "127.0.0.1",
            "NANOBOT_STREAM_IDLE_TIMEOUT_S": "3000",
            "NANOBOT_OPENAI_COMPAT_TIMEOUT_S": "3000",
        }
        command = [program, "agent", "--config", config, "--classic", "--message"]
        yield lambda *words: timed([*command, *words], env=environment)


def nanobot(folder: Path, program: str) -> list[float]:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights.obtain("smollm3"))
    params.hostnames = ["127.0.0.1"]
    params.n_ctx = 16384
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = os.cpu_count()
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.verbosity = 1
    start = time.perf_counter()
    server = xllamacpp.Server(params)
    loading = time.perf_counter() - start

    with nanobot_on(f"{server.listening_address}/v1", folder, program) as ask:
        seconds = [ask(question) for question in QUESTIONS]
    return [loading + seconds[0], *seconds[1:]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        side = {"sagekin": sagekin, "nanobot": nanobot}[sys.argv[1]]
        first, *warm = side(Path(scratch), *sys.argv[2:])
    print(f"{sys.argv[1]}: {first:.1f} s after a restart, {sum(warm) / len(warm):.1f} s warm")
