"""Search across languages, with a search model that reads only English.

The multilingual model gives a sentence and its translation nearly the same vector. A linear map,
fitted on English sentences that both models read, carries that vector into the English model's
space. So English notes keep their better and quicker model, and one index serves every language.
"""

import hashlib
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from sagekin.language import intent
from sagekin.language.classifier import Floats
from sagekin.language.languages import other_than_english
from sagekin.models import sentences
from sagekin.models.encoders import Embedder, Reranker
from sagekin.models.sentences import Arrays, SentenceEncoder

log = logging.getLogger(__name__)

RIDGE = 0.05
COSINES, LOGITS = (0.1, 0.3, 0.5, 0.8), (-11.0, -7.5, 0.0, 6.0)
"""Each cosine has the reranker's logit for a passage that is about as related."""


def embed(embedder: Embedder, texts: Sequence[str]) -> Floats:
    """A unit vector for each text. An embedder of the owner's choosing reads every text itself."""
    return np.stack([_vector(embedder, text) for text in texts])


def judge(reranker: Reranker, question: str, passages: Sequence[str]) -> Floats:
    """Logits. Where either is not English, the reranker sees only the names that they share."""
    logits, is_foreign = reranker.judge(question, passages), bool(other_than_english(question))
    foreign = [at for at, text in enumerate(passages) if is_foreign or other_than_english(text)]
    if foreign and (encoder := sentences.encoder()):
        vectors = encoder.embed([question, *(passages[at] for at in foreign)])
        cosines = np.einsum("ij,j->i", vectors[1:], vectors[0])
        by_meaning = np.interp(cosines, COSINES, LOGITS)
        logits[foreign] = np.maximum(logits[foreign], by_meaning)
    return logits


def _vector(embedder: Embedder, text: str) -> Floats:
    if (
        embedder.reads_only_english
        and other_than_english(text)
        and (encoder := sentences.encoder())
    ):
        given = intent.classifier(intent.REQUESTS, encoder)[1].vector(encoder.layers(text))
        vector = np.einsum("i,ij->j", _last_layer(given[None])[0], _map(embedder, encoder))
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
    return np.asarray(embedder.embed([text])[0])


def _last_layer(vectors: Floats) -> Floats:
    """With a constant beside it, since a classifier's vectors are centred."""
    last = np.split(vectors, 1 + len(sentences.INNER_LAYERS), axis=1)[0]
    units = last / np.linalg.norm(last, axis=1, keepdims=True)
    return np.pad(units, ((0, 0), (0, 1)), constant_values=1)


@lru_cache(2)
def _map(embedder: Embedder, encoder: SentenceEncoder) -> Floats:
    """It is taught by the example requests, whose vectors their classifier already holds."""
    lines = [line for each in intent.examples(intent.REQUESTS).values() for line in each]

    def fit() -> Arrays:
        log.info("Learning to search across languages. This happens once.")
        english = [at for at, line in enumerate(lines) if not other_than_english(line)]
        given = _last_layer(intent.classifier(intent.REQUESTS, encoder)[1].examples[english])
        with ThreadPoolExecutor(4) as pool:
            wanted = np.concatenate(list(pool.map(embedder.embed, ([lines[i]] for i in english))))
        gram = given.T @ given + RIDGE * np.eye(given.shape[1], dtype=np.float32)
        return {"map": np.linalg.solve(gram, given.T @ wanted).astype(np.float32)}

    digest = hashlib.sha256(repr((encoder.id, embedder.id, RIDGE, lines)).encode()).hexdigest()
    return sentences.derived(f"bridge-{digest[:16]}", fit)["map"]
