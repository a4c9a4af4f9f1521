"""A classifier of sentence vectors that learns from a few thousand examples in a second.

It is kernel ridge regression: each example votes by how near it is, with a weight that is solved
for exactly. So the same examples always give the same classifier, and there is nothing to iterate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

REACH, RIDGE = 1.0, 0.03
"""Fitted by leaving each example out in turn, as `benchmarks/intents.py examples` does."""
_SHARPNESSES = range(2, 25)
ANCHOR_EVERY = 20
"""With fewer anchors a lesson reaches further, and changes more messages that are not like it."""


@dataclass(frozen=True)
class Adjustment:
    """What further examples add to a classifier's scores."""

    examples: Floats
    weights: Floats


@dataclass(frozen=True)
class Classifier:
    centre: Floats
    """The examples' mean vector, for each layer of the encoder."""
    examples: Floats
    weights: Floats
    """A row for each example and a column for each label."""
    accuracy: Floats
    """The share of the examples that are labelled rightly when each is left out."""

    @classmethod
    def trained(cls, layers: Floats, labels: Sequence[int]) -> Self:
        """`layers` holds each example's vectors. The weights are scaled to give true chances."""
        centre, rows = layers.mean(axis=0), np.arange(len(labels))
        examples = _normalised(layers - centre)
        wanted = np.eye(max(labels) + 1, dtype=np.float32)[list(labels)]
        kernel = _nearness(examples @ examples.T)
        kernel[rows, rows] += RIDGE
        inverse = np.linalg.inv(kernel)
        weights = inverse @ wanted
        left_out = wanted - weights / np.diag(inverse)[:, None]
        sharpness = max(
            _SHARPNESSES, key=lambda each: np.log(_softmax(each * left_out)[rows, labels]).sum()
        )
        accuracy = np.mean(left_out.argmax(axis=1) == labels, keepdims=True, dtype=np.float32)
        return cls(centre, examples, sharpness * weights, np.asarray(accuracy))

    def vector(self, layers: Floats) -> Floats:
        """One sentence, in the form of the `examples`."""
        return np.asarray(_normalised((layers - self.centre)[None])[0])

    def chances(self, layers: Floats, adjustment: Adjustment | None = None) -> list[float]:
        """Of each label, for one sentence."""
        vector = self.vector(layers)
        scores = _scores(self, vector) + (_scores(adjustment, vector) if adjustment else 0)
        return list(map(float, _softmax(scores)))

    def adjusted(
        self, layers: Floats, labels: Sequence[int], are_right: Sequence[bool]
    ) -> Adjustment:
        """Fits what it gets wrong about these, while a sample of its own examples must stay put.

        That comes close to training it again with them, in a thousandth of the time.
        """
        vectors, anchors = _normalised(layers - self.centre), self.examples[::ANCHOR_EVERY]
        scores = _nearness(vectors @ self.examples.T) @ self.weights
        named = np.eye(scores.shape[1], dtype=np.float32)[list(labels)]
        right = named * scores.sum(axis=1).mean()
        wanted = np.where(np.array(are_right)[:, None], right, scores * (1 - named))
        errors = np.vstack([wanted - scores, np.zeros((len(anchors), scores.shape[1]), np.float32)])
        examples = np.vstack([vectors, anchors])
        kernel = _nearness(examples @ examples.T) + RIDGE * np.eye(len(examples), dtype=np.float32)
        return Adjustment(examples, np.linalg.solve(kernel, errors).astype(np.float32))


def _scores(fitted: Classifier | Adjustment, vector: Floats) -> Floats:
    # Not `@`, whose threads go on spinning, and take a core from the language model.
    nearness = _nearness(np.einsum("ij,j->i", fitted.examples, vector))
    return np.asarray(np.einsum("i,ij->j", nearness, fitted.weights))


def _normalised(layers: Floats) -> Floats:
    """One unit vector for each sentence, in which every layer counts alike."""
    units = layers / np.linalg.norm(layers, axis=2, keepdims=True) / layers.shape[1] ** 0.5
    return np.asarray(units.reshape(len(layers), -1), np.float32)


def _nearness(cosines: Floats) -> Floats:
    return np.asarray(np.exp(REACH * (cosines - 1)))


def _softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))
