"""A GGUF file on the embedded engine, with each prompt prefix's KV cache kept on disk."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from sagekin.disk import replacing
from sagekin.reasoning import weights
from sagekin.reasoning.carriers.engine import Engine
from sagekin.reasoning.carriers.openai import OpenAICarrier
from sagekin.reasoning.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Message,
    Request,
)
from sagekin.reasoning.carriers.server import RefusedError, Server

log = logging.getLogger(__name__)

PREFIXES_KEPT = 6
_MARK = "\ue000"  # A private-use character, to find where the prefix ends in a filled template.


class EmbeddedCarrier:
    def __init__(self, spec: str, context: int | None, prefixes: Path) -> None:
        """`prefixes` is the folder for saved KV caches. They hold the owner's words."""
        self._file = weights.obtain(spec)
        self._sha256 = weights.sha256(self._file)
        self._context = context or DEFAULT_CONTEXT
        self._prefixes = prefixes
        self._engine = Engine.for_model(self._sha256, self._context)

    @cached_property
    def _client(self) -> OpenAICarrier:
        advice = "Try again. If memory ran out, `sagekin model use` a smaller model."
        engine = self._engine
        server = Server("http://localhost", advice=advice, key=engine.key, socket=engine.socket)
        return OpenAICarrier(server, "/v1", self._file.name, self._context, native=False)

    @contextmanager
    def _turn(self) -> Iterator[OpenAICarrier]:
        with self._engine.turn():
            self._engine.ensure_started(self._file, self._context)
            yield self._client

    def describe(self) -> CarrierInfo:
        return CarrierInfo("llama.cpp", self._file.name, "embedded", self._context, self._sha256)

    def count(self, text: str) -> int:
        with self._turn() as client:
            return client.count(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        with self._turn() as client:
            read_now = self._load_prefix(request.prefix)
            ending = client.generate(request, on_text)
        # The engine calls the prefix cached even when we had it read a moment ago.
        return replace(ending, cached_tokens=max(0, (ending.cached_tokens or 0) - read_now))

    def _load_prefix(self, prefix: tuple[Message, ...]) -> int:
        """Make the engine's slot begin with `prefix`. Returns the tokens it had to read."""
        name = hashlib.sha256(msgspec.json.encode([self._sha256, prefix])).hexdigest()[:32]
        saved, holds = self._prefixes / f"{name}.kv", self._engine.holds
        if saved.exists() and holds.exists() and holds.read_text("ascii") == name:
            return 0
        holds.unlink(missing_ok=True)
        read_now = 0
        if prefix and not (saved.exists() and self._restore(saved)):
            read_now = self._read(prefix)
            self._save(saved)
        holds.write_text(name, "ascii")
        return read_now

    def _read(self, prefix: tuple[Message, ...]) -> int:
        log.info("Reading the fixed part of the prompt. This is saved, so it happens once.")
        server = self._client.server
        body = self._client.chat_body((*prefix, Message("user", _MARK)))
        text = server.post("/apply-template", body)["prompt"].rpartition(_MARK)[0]
        answer = server.post("/completion", {"prompt": text, "n_predict": 0, "cache_prompt": True})
        return int(answer["timings"]["prompt_n"])

    def _restore(self, saved: Path) -> bool:
        try:
            self._slot("restore", saved)
        except RefusedError:  # Damaged, or written by another version of the engine.
            return False
        saved.touch()
        return True

    def _save(self, saved: Path) -> None:
        # A cache that cannot be written, as on a full disk, only makes the next start slower.
        with suppress(OSError, RefusedError):
            self._prefixes.mkdir(parents=True, exist_ok=True)
            with replacing(saved) as scratch:
                self._slot("save", scratch)
            by_use = sorted(self._prefixes.glob("*.kv"), key=lambda path: path.stat().st_mtime)
            for unused in by_use[:-PREFIXES_KEPT]:
                unused.unlink()

    def _slot(self, action: str, file: Path) -> None:
        """The engine opens only names in its own folder, so a link leads it into the home."""
        link = self._engine.slots / "prefix.kv"
        link.unlink(missing_ok=True)
        link.symlink_to(file.absolute())
        self._client.server.post(f"/slots/0?action={action}", {"filename": link.name})

    def close(self) -> None:
        if "_client" in self.__dict__:
            self._client.close()
