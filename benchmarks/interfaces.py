"""What the ways in cost: the first token, recall under load, and the hook.

    python benchmarks/interfaces.py SCRATCH_FOLDER [token] [load] [hook]

The home has 100,000 of scale.py's records. `load` uses the default model, and a second home of
1,000 records too. `token` uses an instant model, and compares HTTP with a call of `Agent.ask`.
"""

import compileall
import http.client
import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import httpx
from scale import grow, median_ms, sentences
from serving import KEY, serving
from stub import instant_model

import sagekin
from sagekin import Agent

CLIENTS, RATE, SECONDS = 20, 100, 10
LOADED = (1000, 100_000)


def home_of(folder: Path, size: int) -> Path:
    home = folder / f"home-{size}"
    if not home.exists():
        with Agent.open(home) as agent:
            grow(agent, folder / f"{size}.jsonl", size)
    return home


def chat(client: httpx.Client, text: str, **options):
    body = {"messages": [{"role": "user", "content": text}], "stream": True, **options}
    return client.stream("POST", "/v1/chat/completions", json=body)


def token(folder: Path) -> None:
    home, direct, served = home_of(folder, 100_000), [], []
    with instant_model() as model, Agent.open(home) as agent:
        agent.use_model(model, name="instant")
        with serving(home) as (_, url), httpx.Client(base_url=url, headers=KEY) as client:
            for text in sentences(2, 60, 8):
                heard, start = [], time.perf_counter()
                agent.ask(
                    f"{text}?", new=True, on_text=lambda _, h=heard: h.append(time.perf_counter())
                )
                direct.append(heard[0] - start)
                start = time.perf_counter()
                with chat(client, f"{text}?") as response:
                    served.append(min(time.perf_counter() for _ in response.iter_lines()) - start)
        agent.use_model("smollm3")
    added = statistics.median(b - a for a, b in zip(direct, served, strict=True))
    print(
        f"first token: {1000 * statistics.median(direct):.0f} ms, and HTTP adds {1000 * added:.1f}"
    )


def load(folder: Path) -> None:
    for size in LOADED:
        with serving(home_of(folder, size)) as (_, url):
            _load(url, size)


def _load(url: str, size: int) -> None:
    """Each client keeps its share of the rate. A wait is counted from when the request was due."""
    queries = sentences(3, RATE * SECONDS, 8)

    def recall(nth: int) -> list[float | None]:
        connection, waits = http.client.HTTPConnection(url.removeprefix("http://")), []
        for at in range(nth, len(queries), CLIENTS):
            due = start + at / RATE
            time.sleep(max(0, due - time.perf_counter()))
            connection.request("GET", f"/api/recall?{urlencode({'query': queries[at]})}", None, KEY)
            response = connection.getresponse()
            waits.append(
                time.perf_counter() - due if response.read() and response.status == 200 else None
            )
        return waits

    story = "Write a very long story about a lighthouse."
    with httpx.Client(base_url=url, headers=KEY, timeout=600) as client:
        client.get("/api/recall?query=warm")
        with chat(client, story, model="sagekin-plain", max_tokens=2000) as reply:
            lines, start = reply.iter_lines(), time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients, tokens = [pool.submit(recall, nth) for nth in range(CLIENTS)], 0
                while not all(each.done() for each in clients):
                    tokens += bool(next(lines))  # It raises if the story ends too soon.
    waits = [wait for each in clients for wait in each.result()]
    good = sorted(filter(None, waits))
    seconds = SECONDS + max(each.result()[-1] or 0 for each in clients)
    print(
        f"load at {size:,}: {len(good) / seconds:.0f} a second, {len(waits) - len(good)} errors;"
        f" median {1000 * statistics.median(good):.0f} ms, longest {1000 * good[-1]:.0f};"
        f" {tokens} tokens were written meanwhile"
    )


def hook(folder: Path) -> None:
    compileall.compile_dir(Path(sagekin.__file__).parent, quiet=1)  # As an installation does.
    command = [sys.executable, "-m", "sagekin", "hook", "--home", home_of(folder, 100_000)]
    for event in ("PreToolUse", "PostToolUse"):
        call = {"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": "ls"}}
        took = median_ms(
            lambda given: subprocess.check_output(command, input=given),
            [json.dumps(call).encode()] * 21,
        )
        print(f"{event}: {took:.0f} ms")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for part in sys.argv[2:] or ("token", "hook", "load"):
        {"token": token, "load": load, "hook": hook}[part](Path(sys.argv[1]))
