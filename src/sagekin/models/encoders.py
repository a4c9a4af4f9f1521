"""The two small ONNX models behind recall: one embeds a text, one judges a text for a query."""

import hashlib
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sagekin.errors import InputError, ModelError
from sagekin.models import hub

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MAX_TOKENS = 256
MAX_CHARACTERS = 8 * MAX_TOKENS
ALL_CORES = 0
_TOKENIZER = "tokenizer.json"
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


@dataclass(frozen=True)
class EmbedderChoice:
    """A hub repository or a folder with a mean-pooled ONNX model. The newest is in force."""

    KIND: ClassVar[str] = "embedder"
    spec: str = "Xenova/all-MiniLM-L6-v2"

    def checked(self) -> "EmbedderChoice":
        if (folder := Path(self.spec).expanduser()).is_dir():
            return EmbedderChoice(str(folder.absolute()))
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.spec):
            raise InputError(f"{self.spec!r} is neither a folder nor a hub name like OWNER/REPO.")
        return self

    def files(self) -> tuple[Path, Path]:
        """The model and its tokenizer, fetched if need be."""
        local = self.spec.startswith("/")
        folder = Path(self.spec) if local else hub.cached_path(self.spec, "")
        here = [name for name in _MODEL_FILES if (folder / name).exists()]
        if local and here:
            return folder / here[0], folder / _TOKENIZER
        for name in () if local else here or _MODEL_FILES:
            try:
                return hub.fetch(self.spec, name), hub.fetch(self.spec, _TOKENIZER)
            except hub.NotServedError:
                continue
        raise ModelError(
            f"{self.spec} offers none of {', '.join(_MODEL_FILES)}. "
            "Choose another with `sagekin model embedder`."
        )


def preload(*, deep: bool) -> None:
    """Start loading the default models that are on disk, for a command that is still starting."""
    spec = EmbedderChoice.spec
    with suppress(OSError):
        _loading(hub.cached_path(spec, _MODEL_FILES[0]), hub.cached_path(spec, _TOKENIZER), 1)
        if deep:
            _loading(_reranker_file(), hub.cached_path(RERANKER, _TOKENIZER), ALL_CORES)


def session_for(model: Path, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    # Idle threads that spin would take the cores from the language model.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _reranker_file() -> Path:
    return hub.cached_path(RERANKER, "model-int8.onnx")


def _loading(model: Path, tokenizer: Path, threads: int) -> Future[tuple[Any, Any]]:
    return _started(model, tokenizer, threads, (model.stat().st_mtime, tokenizer.stat().st_mtime))


@lru_cache(maxsize=3)
def _started(model: Path, tokenizer: Path, threads: int, _stamp: object) -> Future[tuple[Any, Any]]:
    """Both libraries let go of the interpreter while they load, so other work goes on meanwhile."""
    import onnxruntime  # noqa: F401 (Importing on this thread is quicker than on two at once.)
    from tokenizers import Tokenizer

    def load() -> tuple[Any, Any]:
        return session_for(model, threads), Tokenizer.from_file(tokenizer).compile()

    pool = ThreadPoolExecutor(1)
    loading = pool.submit(load)
    pool.shutdown(wait=False)
    return loading


class _Encoder:
    def __init__(self, model: Path, tokenizer: Path, threads: int) -> None:
        try:
            self._session, self._tokenizer = _loading(model, tokenizer, threads).result()
        except Exception as error:  # Neither library has a narrower type for a bad file.
            raise ModelError(
                f"Cannot load the model in {tokenizer.parent} ({error}). "
                "If that folder is in the cache, delete it and it is fetched again."
            ) from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def _run(self, text: str | tuple[str, str]) -> Any:
        """One text at a time: padding wastes more than batches save, and shifts int8 results."""
        from tokenizers import Truncation

        encoded = self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS))
        columns = {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "token_type_ids": encoded.type_ids,
        }
        feed = {name: np.array([columns[name]], np.int64) for name in self._inputs}
        return self._session.run(None, feed)[0]


class Embedder(_Encoder):
    def __init__(self, choice: EmbedderChoice, threads: int = 1) -> None:
        """A second thread pays for long texts, and only costs for a query."""
        files = choice.files()
        super().__init__(*files, threads)
        self.reads_only_english = choice.spec == EmbedderChoice.spec
        self.id = hashlib.sha256(" ".join(map(hub.sha256_of, files)).encode()).hexdigest()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text."""
        means = np.stack([self._run(text[:MAX_CHARACTERS])[0].mean(axis=0) for text in texts])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)


class Reranker(_Encoder):
    def __init__(self) -> None:
        if not (model := _reranker_file()).exists():
            from sagekin.models.bert_onnx import convert

            convert(RERANKER, model)
        super().__init__(model, hub.fetch(RERANKER, _TOKENIZER), ALL_CORES)

    def judge(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """Logits, from about -11 for an unrelated text to +10 for a plain answer."""
        pairs = [(query[:MAX_CHARACTERS], text[:MAX_CHARACTERS]) for text in texts]
        return np.array([self._run(pair).item() for pair in pairs], np.float32)
