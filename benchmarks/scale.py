"""Import rate, time to open, recall latency and memory, as the record grows to a million.

    python benchmarks/scale.py SCRATCH_FOLDER [SIZE...]

The texts are synthetic: 25 words on average, drawn by Zipf's law from the embedder's vocabulary.
The stored vectors are random. Queries are embedded for real, and timed in a fresh process.
"""

import compileall
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import sagekin
from sagekin import Agent
from sagekin.language.words import STOP_WORDS
from sagekin.models.encoders import Embedder, EmbedderChoice

QUERIES = 100
CHUNK = 50_000


def sentences(seed: int, count: int, mean_words: int) -> list[str]:
    listed = json.loads(EmbedderChoice().files()[1].read_bytes())["model"]["vocab"]
    known = [word for word in listed if re.fullmatch("[a-z]{3,}", word) and word not in STOP_WORDS]
    vocabulary = np.array([*sorted(STOP_WORDS)[::5], *known])
    chance = np.random.default_rng(seed)
    weights = 1 / np.arange(1, len(vocabulary) + 1)
    lengths = 2 + chance.poisson(mean_words - 2, count)
    drawn = chance.choice(vocabulary, lengths.sum(), p=weights / weights.sum())
    return [" ".join(words) for words in np.split(drawn, lengths.cumsum()[:-1])]


def grow(agent: Agent, file: Path, size: int) -> float:
    """Import up to `size` records, and give them vectors. Returns records a second."""
    have = agent.status().records
    with file.open("w") as out:
        for start in range(have, size, CHUNK):
            for n, text in enumerate(sentences(start, min(CHUNK, size - start), 25), start):
                row = {"text": text, "speaker": ["Ana", "Ben"][n % 2], "thread": n // 20}
                out.write(json.dumps(row | {"time": 1_400_000_000 + 300 * n}) + "\n")
    start = time.perf_counter()
    rate = agent.import_paths(file).imported / (time.perf_counter() - start)
    store, embedder = agent.index._vectors, Embedder(EmbedderChoice()).id
    while agent.index.backlog():
        with agent.record.writing() as db:
            query = f"SELECT seq FROM notes WHERE seq > ? LIMIT {CHUNK}"
            seqs = [seq for (seq,) in db.execute(query, [store.mark(db)])]
            vectors = np.random.default_rng(seqs[0]).standard_normal((len(seqs), 384), np.float32)
            store.store(db, embedder, seqs, vectors)
    return rate


def median_ms(action, inputs) -> float:
    seconds = []
    for each in inputs:
        start = time.perf_counter()
        action(each)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def measure(home: str) -> None:
    questions = sentences(1, QUERIES, 8)
    opening = median_ms(lambda _: Agent.open(home).close(), range(20))
    with Agent.open(home) as agent:
        plain = median_ms(agent.recall, questions)
        dated = median_ms(lambda text: agent.recall(f"{text} in June 2014"), questions[:20])
        filtered = median_ms(lambda text: agent.recall(text, speaker="Ana"), questions[:20])
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
    compileall.compile_dir(Path(sagekin.__file__).parent, quiet=1)  # As an installation does.
    command = [sys.executable, "-m", "sagekin", "--home", home]
    whole = [
        median_ms(lambda words: subprocess.check_output(command + words), [words] * 9)
        for words in (["recall", questions[0]], ["--help"])
    ]
    print(
        f"  open {opening:.1f} ms; recall {plain:.0f} ms, naming a month {dated:.0f} ms, filtered "
        f"{filtered:.0f} ms; peak {peak:.0f} MB; whole `recall` {whole[0]:.0f} ms, `--help` "
        f"{whole[1]:.0f} ms"
    )


if __name__ == "__main__" and sys.argv[1] == "--measure":
    measure(sys.argv[2])
elif __name__ == "__main__":
    folder = Path(sys.argv[1])
    for size in map(int, sys.argv[2:] or [10_000, 100_000, 1_000_000]):
        with Agent.open(folder / "home") as agent:
            rate = grow(agent, folder / f"{size}.jsonl", size)
        megabytes = (folder / "home/record.db").stat().st_size / 1e6
        print(f"{size:,} records: imported {rate:,.0f} a second; {megabytes:,.0f} MB on disk")
        subprocess.run([sys.executable, __file__, "--measure", folder / "home"], check=True)
