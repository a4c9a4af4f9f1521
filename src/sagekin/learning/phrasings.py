"""How this owner words each kind of request. It trains the classifier that reads requests."""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from zipfile import BadZipFile

import numpy as np

from sagekin.language import intent
from sagekin.language.classifier import Adjustment, Floats
from sagekin.models.sentences import encoder
from sagekin.record import Draft, Record
from sagekin.record.disk import write_whole
from sagekin.record.layout import ADJUSTMENT
from sagekin.record.settings import active

TRAINED_ON, CHARACTERS = 200, 400
"""The newest lessons, and the longest message that can be one."""


@dataclass(frozen=True)
class Phrasing:
    """A message whose kind was not clear. Its event's parents are it and what showed the kind."""

    KIND: ClassVar[str] = "phrasing"
    text: str
    kind: str
    is_right: bool = True
    """False if all that is known is that it was not of this kind."""

    @property
    def subject(self) -> str:
        return self.text


def keep(record: Record, phrasing: Phrasing, parents: tuple[int, ...]) -> int | None:
    if len(phrasing.text) > CHARACTERS or phrasing in standing(record).values():
        return None
    return record.add(Draft(phrasing, "owner", "agent", parents=parents)).seq


def standing(record: Record) -> dict[int, Phrasing]:
    """The newest on each message. An undo does not overrule what the owner said was meant."""
    kept = dict(list(active(record, Phrasing).items())[-2 * TRAINED_ON :])
    newest = dict[str, tuple[int, Phrasing]]()
    for seq, each in sorted(kept.items(), key=lambda pair: (pair[1].is_right, pair[0])):
        newest[each.text] = seq, each
    return dict(sorted(newest.values(), key=lambda pair: pair[0])[-TRAINED_ON:])


def adjustment(record: Record, home: Path) -> Adjustment | None:
    """It is kept in a file with each lesson's vectors, which take a hundredth of a second each."""
    if not (lessons := list(standing(record).values())):
        return None
    file, kept = home / ADJUSTMENT, dict[str, Floats]()
    key = _hashed(repr((lessons, intent.examples(intent.REQUESTS))))
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as saved:
        if key in saved:
            return Adjustment(saved[key], saved["weights"])
        kept = dict(saved)
    if not (model := encoder()):
        return None
    names = [_hashed(f"{model.id} {each.text}") for each in lessons]
    layers = {
        name: kept[name] if name in kept else model.layers(each.text.strip())
        for name, each in zip(names, lessons, strict=True)
    }
    labels, trained = intent.classifier(intent.REQUESTS, model)
    fitted = trained.adjusted(
        np.stack([layers[name] for name in names]),
        [labels.index(each.kind) for each in lessons],
        [each.is_right for each in lessons],
    )
    arrays = {key: fitted.examples, "weights": fitted.weights, **layers}
    np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
    with suppress(OSError):
        write_whole(file, packed.getvalue())
    return fitted


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
