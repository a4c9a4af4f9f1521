"""A GGUF file on the embedded engine, with each prompt prefix's KV cache kept on disk."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import msgspec

from sagekin.models import hub, weights
from sagekin.models.carriers.engine import Engine
from sagekin.models.carriers.openai import OpenAICarrier
from sagekin.models.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Message,
    Request,
    Stock,
)
from sagekin.models.carriers.server import RefusedError, Server
from sagekin.record.disk import replacing

log = logging.getLogger(__name__)

PREFIXES_KEPT = 16
KEPT_ASIDE = 3
"""Prompts that are kept whole while the engine works on another kind. They end with it."""
SLICE_SECONDS, FEWEST_TOKENS = 0.6, 8
"""The engine cannot be stopped inside a batch, so background work reads in slices this long."""
_MARK = "\ue000"  # A private-use character, to find where the prefix ends in a filled template.


class EmbeddedCarrier:
    def __init__(self, spec: str, context: int | None, prefixes: Path) -> None:
        """`prefixes` is the folder for the KV caches that hold the owner's words."""
        self._file = weights.obtain(spec)
        self._sha256 = weights.sha256(self._file)
        self._context = context or DEFAULT_CONTEXT
        self._prefixes = prefixes
        self._engine = Engine.for_model(self._sha256, self._context)
        self._id = os.urandom(8).hex()
        self._held: Callable[[], list[int]] = list
        """The tokens in the engine's slot, for as long as its `reader` is this carrier."""
        self._slice = FEWEST_TOKENS
        self._begun = ""
        """A prefix that is half read. Background work comes back to it many times."""

    @cached_property
    def _client(self) -> OpenAICarrier:
        advice = "Try again. If memory ran out, `sagekin model use` a smaller model."
        engine = self._engine
        server = Server("http://localhost", advice=advice, socket=engine.socket)
        return OpenAICarrier(server, "/v1", self._file.name, self._context, native=False)

    @contextmanager
    def _turn(self) -> Iterator[OpenAICarrier]:
        with self._engine.turn():
            self._engine.ensure_started(self._file, self._context)
            self._client.server.key = self._engine.key  # A cleaned folder gets a new one.
            yield self._client

    def describe(self) -> CarrierInfo:
        return CarrierInfo("llama.cpp", self._file.name, "embedded", self._context, self._sha256)

    def count(self, text: str) -> int:
        with self._turn() as client:
            return client.count(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        with self._turn() as client:
            pause = (lambda: on_text("")) if request.background else None
            read_now = self._load_prefix(request.prefix, pause)
            if pause:
                read_now += self._read_ahead(request, pause)
            self._engine.reader.unlink(missing_ok=True)
            ending = client.generate(request, on_text)
            self._claim(lambda: self._tokens(request.prefix + request.messages))
        # The engine calls the prefix cached even when we had it read a moment ago.
        return replace(ending, cached_tokens=max(0, (ending.cached_tokens or 0) - read_now))

    def read_ahead(self, request: Request, pause: Callable[[], None]) -> None:
        """Read a prompt that may be sent soon. `pause` is called often, and may raise to stop."""
        with self._turn():
            self._load_prefix(request.prefix, pause)
            self._read_ahead(request, pause)

    @property
    def is_loaded(self) -> bool:
        return self._engine.is_running

    @property
    def is_wanted(self) -> bool:
        return self._engine.is_wanted

    def has_read(self, prefix: tuple[Message, ...]) -> bool:
        return self._saved(prefix).exists()

    def prepare(self, prefix: tuple[Message, ...], pause: Callable[[], None]) -> None:
        """Read and save a prefix that will be needed some day. It starts no engine."""
        with self._engine.turn():
            if self.is_loaded:
                self._load_prefix(prefix, pause)
                self._engine.holds.unlink()  # Or it would be set aside, in a conversation's place.

    def _saved(self, prefix: tuple[Message, ...]) -> Path:
        name = hashlib.sha256(msgspec.json.encode([self._sha256, prefix])).hexdigest()[:32]
        folder = hub.cache_folder() / "prefixes" if isinstance(prefix, Stock) else self._prefixes
        return folder / f"{name}.kv"

    def _load_prefix(self, prefix: tuple[Message, ...], pause: Callable[[], None] | None) -> int:
        """Make the engine's slot begin with `prefix`. Returns the tokens it had to read."""
        with suppress(OSError):  # The folder also tells `forget` that an engine has read for us.
            self._prefixes.mkdir(exist_ok=True)
        saved, holds = self._saved(prefix), self._engine.holds
        name = saved.stem
        held = holds.read_text("ascii") if holds.exists() else ""
        if saved.exists() and held == name:
            return 0
        holds.unlink(missing_ok=True)
        if held and held != name:
            self._save(self._engine.slots / "aside" / f"{held}.kv", is_aside=True)
        # What followed this prefix when it was last in use, such as a conversation, comes back too.
        copies = [self._engine.slots / "aside" / saved.name, saved] if saved.exists() else []
        read_now = 0
        if prefix and not any(each.exists() and self._restore(each) for each in copies):
            if self._begun != name:
                log.info("Reading the fixed part of the prompt. This is saved, so it happens once.")
            self._begun = name
            read_now = self._read(self._fixed(prefix), [], pause)
            self._begun = ""
            self._save(saved)
        holds.write_text(name, "ascii")
        return read_now

    def _read_ahead(self, request: Request, pause: Callable[[], None]) -> int:
        tokens = self._tokens(request.prefix + request.messages)
        if len(tokens) >= self._context:
            return 0  # The call itself reports the overflow.
        return self._read(tokens, self._fixed(request.prefix), pause)

    def _read(self, tokens: list[int], fixed: list[int], pause: Callable[[], None] | None) -> int:
        """From the first token that the slot lacks, since a slice drops all that follows it."""
        reader = self._engine.reader
        is_ours = reader.exists() and reader.read_text("ascii") == self._id
        pairs = zip(tokens, self._held() if is_ours else fixed, strict=False)
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        at, read = min(same, len(tokens) - 1), 0  # So the slot always ends where the tokens do.
        while at < len(tokens):
            if pause:
                pause()
            at, started = at + self._slice if pause else len(tokens), time.perf_counter()
            reader.unlink(missing_ok=True)
            read += (count := self._feed(tokens[:at]))
            self._claim(tokens[:at].copy)
            fits = SLICE_SECONDS * count / (time.perf_counter() - started)
            if at < len(tokens):  # The engine works on four tokens at a time.
                self._slice = max(FEWEST_TOKENS, min(2 * self._slice, 4 * round(fits / 4)))
        return read

    def _claim(self, held: Callable[[], list[int]]) -> None:
        self._held = held
        self._engine.reader.write_text(self._id, "ascii")

    def _fixed(self, prefix: tuple[Message, ...]) -> list[int]:
        return self._tokens((*prefix, Message("user", _MARK))) if prefix else []

    def _tokens(self, messages: tuple[Message, ...]) -> list[int]:
        """Of the filled template, up to the mark if it holds one."""
        server = self._client.server
        text = server.post("/apply-template", self._client.chat_body(messages))["prompt"]
        text = text.rpartition(_MARK)[0] if messages[-1].content == _MARK else text
        return list(server.post("/tokenize", {"content": text, "add_special": True})["tokens"])

    def _feed(self, tokens: Sequence[int]) -> int:
        body = {"prompt": tokens, "n_predict": 0, "cache_prompt": True}
        return int(self._client.server.post("/completion", body)["timings"]["prompt_n"])

    def _restore(self, saved: Path) -> bool:
        self._engine.reader.unlink(missing_ok=True)
        try:
            self._slot("restore", saved)
        except RefusedError:  # Damaged, or written by another version of the engine.
            return False
        with suppress(OSError):
            saved.touch()
        return True

    def _save(self, saved: Path, *, is_aside: bool = False) -> None:
        # A cache that cannot be written, as on a full disk, only makes the next start slower.
        with suppress(OSError, RefusedError):
            saved.parent.mkdir(parents=True, exist_ok=True)
            with replacing(saved, durably=not is_aside) as scratch:
                self._slot("save", scratch)
            by_use = sorted(saved.parent.glob("*.kv"), key=lambda path: path.stat().st_mtime)
            for unused in by_use[: -(KEPT_ASIDE if is_aside else PREFIXES_KEPT)]:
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
