"""The small multilingual model that turns a sentence into a vector of its meaning.

The search model reads only English, so what a message asks for is judged with this one.
"""

import io
import logging
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sagekin.errors import ModelError
from sagekin.models import hub
from sagekin.models.encoders import session_for
from sagekin.record.disk import locked, write_whole

log = logging.getLogger(__name__)

REPO = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 64
"""Of a longer text, its start is read."""
INNER_LAYERS = (2, 5, 8)
"""The last layer keeps the topic. These also keep who does what and when, which tells "add it"
from "did you add it", so that a third fewer of the example requests are misread."""
_DOWNLOAD, _MODEL, _WEIGHTS = "onnx/model_quint8_avx2.onnx", "layers.onnx", "vocabulary.bin"
# Its tokenizer.json would take 360 MB of memory and two seconds to load.
_PIECES = "sentencepiece.bpe.model"
_START, _END, _UNKNOWN = 0, 2, 3
Arrays = Mapping[str, NDArray[np.float32]]
_loading = threading.Lock()
_loaded: list["SentenceEncoder | None"] = []


class SentenceEncoder:
    id = f"{REPO} {INNER_LAYERS}"

    def __init__(self) -> None:
        from sentencepiece import SentencePieceProcessor

        model, pieces = _model_file(), hub.fetch(REPO, _PIECES)
        try:
            with ThreadPoolExecutor(1) as pool:  # Each takes a third of a second.
                loading = pool.submit(session_for, model, threads=1)
                self._pieces = SentencePieceProcessor(model_file=str(pieces))
            self._session = loading.result()
        except Exception as error:  # Neither library has a narrower type for a bad file.
            raise ModelError(
                f"Cannot load the model in {model.parent} ({error}). "
                "Delete that folder, and it is fetched again."
            ) from error

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text, from the last layer. Near ones mean much the same."""
        means = np.stack([self.layers(text)[0] for text in texts])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)

    def layers(self, text: str) -> NDArray[np.float32]:
        """A vector from the last layer, and one from each of `INNER_LAYERS`."""
        readable = text[: 16 * MAX_TOKENS].lower().encode(errors="replace").decode()
        # The model numbers each piece one higher than SentencePiece does.
        pieces = [each + 1 if each else _UNKNOWN for each in self._pieces.encode(readable)]
        ids = np.array([[_START, *pieces[:MAX_TOKENS], _END]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return np.stack([each[0].mean(axis=0) for each in self._session.run(None, feed)])


def encoder() -> SentenceEncoder | None:
    """The process's one copy. None if it cannot be had, which is said once."""
    with _loading:
        if not _loaded:
            try:
                _loaded.append(SentenceEncoder())
            except (ModelError, OSError) as error:
                log.warning(
                    "Requests cannot be classified, so replies are slower, file chores need a "
                    "file's name, and no standing instruction or correction is noticed. %s",
                    error,
                )
                _loaded.append(None)
    return _loaded[0]


def is_on_disk() -> bool:
    return all(hub.cached_path(REPO, name).exists() for name in (_MODEL, _PIECES))


def preload() -> None:
    """Start loading it, if it is on disk, for a command that is still starting."""
    with suppress(OSError):
        if is_on_disk():
            threading.Thread(target=encoder).start()


def _model_file() -> Path:
    """Most of it is the vocabulary. In a file of its own, only the rows in use take memory."""
    model = hub.cached_path(REPO, _MODEL)
    if not model.exists():
        model.parent.mkdir(parents=True, exist_ok=True)
        with locked(model.with_suffix(".lock")):
            if not model.exists():
                _split(hub.fetch(REPO, _DOWNLOAD), model)
    return model


def _split(download: Path, model: Path) -> None:
    import onnx

    scratch = model.with_suffix(".part")
    model.with_name(_WEIGHTS).unlink(missing_ok=True)
    graph = onnx.load(download)
    for layer in INNER_LAYERS:
        name = f"/encoder/layer.{layer}/output/LayerNorm/Add_1_output_0"
        graph.graph.output.append(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        )
    onnx.save(
        graph,
        scratch,
        "protobuf",
        save_as_external_data=True,
        location=_WEIGHTS,
        size_threshold=10_000_000,
    )
    scratch.replace(model)
    download.unlink()


def derived(name: str, make: Callable[[], Arrays]) -> Arrays:
    """Arrays that are slow to make from the model, kept beside it for all of the user's agents."""
    file = hub.cached_path(REPO, f"{name}.npz")
    if not file.exists():
        if not os.access(file.parent, os.W_OK):
            return make()
        with locked(file.with_suffix(".lock")):
            if not file.exists():
                np.savez(packed := io.BytesIO(), allow_pickle=False, **make())
                write_whole(file, packed.getvalue())
    with np.load(file) as saved:
        return dict(saved)
