"""Turn-level evidence recall@10 on LoCoMo, beside BM25, Chroma and mem0 in the same run.

    pip install chromadb mem0ai loguru mmh3 pillow py-rust-stemmers
    pip install --no-deps fastembed  # it asks for an older `tokenizers`, which its BM25 never uses
    python benchmarks/recall.py locomo10.json SCRATCH_FOLDER [SYSTEM...]

Every system indexes "speaker: text", and those with vectors use the same embedder. Recall's
weights were fitted on conversations 1 to 5, so 6 to 10 are reported apart.
"""

import os
import sqlite3
import statistics
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import locomo

from sagekin.language.words import STOP_WORDS, words
from sagekin.models.encoders import Embedder, EmbedderChoice

K = 10
EMBEDDER = Embedder(EmbedderChoice())


@cache
def embed(text: str) -> list[float]:
    return EMBEDDER.embed([text])[0].tolist()


def texts_of(conversation) -> dict[str, str]:
    return {turn["id"]: f"{turn['speaker']}: {turn['text']}" for turn in conversation.turns}


def sagekin(conversation, home, deep=False):
    agent = conversation.agent(home)
    return lambda question: [hit.ref for hit in agent.recall(question, K, deep=deep)]


def deep(conversation, home):
    return sagekin(conversation, home, deep=True)


def bm25(conversation, home):
    """SQLite's FTS5 with Porter stems, and no stop words in the query."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize = porter)")
    db.executemany("INSERT INTO t VALUES (?, ?)", texts_of(conversation).items())

    def search(question):
        kept = (word.removesuffix("'s") for word in words(question) if word not in STOP_WORDS)
        query = " OR ".join(f'"{word}"' for word in kept)
        return [
            ref for (ref,) in db.execute(f"SELECT id FROM t(?) ORDER BY rank LIMIT {K}", [query])
        ]

    return search


def chroma(conversation, home):
    import chromadb

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection(home.name, embedding_function=None)
    texts = texts_of(conversation)
    collection.add(list(texts), [embed(text) for text in texts.values()])
    return lambda question: collection.query([embed(question)], n_results=K)["ids"][0]


def mem0(conversation, home):
    """Hybrid search, `infer=False`, no spaCy. Its BM25 gets our stop list, to stay offline."""
    folder = Path(tempfile.mkdtemp(dir=home.parent))
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder), "OPENAI_API_KEY": "unused"}
    from fastembed.sparse.bm25 import Bm25
    from mem0 import Memory

    store = {"path": str(folder / "qdrant"), "embedding_model_dims": len(embed("size"))}
    memory = Memory.from_config({"vector_store": {"provider": "qdrant", "config": store}})
    memory.embedding_model = SimpleNamespace(embed=lambda text, *_: embed(text))
    (folder / "english.txt").write_text("\n".join(STOP_WORDS))
    memory.vector_store._bm25_encoder = Bm25("Qdrant/bm25", specific_model_path=str(folder))
    for ref, text in texts_of(conversation).items():
        memory.add(text, user_id="u", metadata={"ref": ref}, infer=False)

    def search(question):
        found = memory.search(question, top_k=K, filters={"user_id": "u"})["results"]
        return [each["metadata"]["ref"] for each in found]

    return search


if __name__ == "__main__":
    conversations = locomo.load(Path(sys.argv[1]))
    for name in sys.argv[3:] or ["sagekin", "deep", "bm25", "chroma", "mem0"]:
        halves, seconds = ([], []), []
        for number, conversation in enumerate(conversations, 1):
            search = globals()[name](conversation, Path(sys.argv[2], f"locomo{number}"))
            for question in conversation.questions:
                start = time.perf_counter()
                found = question.evidence.intersection(search(question.text))
                seconds.append(time.perf_counter() - start)
                halves[number > 5].append(len(found) / len(question.evidence))
        fitted, unseen, both = map(statistics.mean, (*halves, halves[0] + halves[1]))
        print(
            f"{name:8} 1-5 {fitted:.3f}  6-10 {unseen:.3f}  all {both:.3f} of {len(seconds)}"
            f"  median {1000 * statistics.median(seconds):.0f} ms"
        )
