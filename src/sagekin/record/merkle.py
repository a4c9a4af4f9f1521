"""The RFC 6962 Merkle tree: roots, inclusion proofs and consistency proofs.

The functions read complete subtrees through `node(level, index)`, which covers the leaves from
`index << level` up to `(index + 1) << level`. None of them needs more than O(log² n) nodes.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence

from sagekin.errors import VerificationError

Nodes = Callable[[int, int], bytes]
EMPTY_ROOT = hashlib.sha256().digest()


def leaf_hash(data: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + data).digest()


def _join(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


class Frontier:
    """The right edge of a tree, which is all that growing it needs."""

    def __init__(self, size: int = 0, peaks: Sequence[bytes] = ()) -> None:
        self.size = size
        self._peaks = list(peaks)

    @classmethod
    def of(cls, node: Nodes, size: int) -> "Frontier":
        levels = [level for level in reversed(range(size.bit_length())) if size >> level & 1]
        return cls(size, [node(level, (size >> level) - 1) for level in levels])

    def add(self, leaf: bytes) -> list[tuple[int, int, bytes]]:
        """Append a leaf. Returns (level, index, hash) of each subtree that it completes."""
        level, index, digest = 0, self.size, leaf
        completed = [(level, index, digest)]
        while index & 1:
            level, index, digest = level + 1, index >> 1, _join(self._peaks.pop(), digest)
            completed.append((level, index, digest))
        self._peaks.append(digest)
        self.size += 1
        return completed

    def root(self) -> bytes:
        if not self._peaks:
            return EMPTY_ROOT
        *others, digest = self._peaks
        for peak in reversed(others):
            digest = _join(peak, digest)
        return digest


def _split(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _range_hash(node: Nodes, start: int, end: int) -> bytes:
    width = end - start
    if width.bit_count() == 1:
        return node(width.bit_length() - 1, start // width)
    middle = _split(start, end)
    return _join(_range_hash(node, start, middle), _range_hash(node, middle, end))


def _descend(index: int, size: int) -> Iterator[tuple[range, range]]:
    """From the root towards leaf `index`: each half that holds it, with the other half."""
    here = range(size)
    while len(here) > 1:
        middle = _split(here.start, here.stop)
        left, right = range(here.start, middle), range(middle, here.stop)
        here, other = (left, right) if index < middle else (right, left)
        yield here, other


def _inclusion_path(index: int, size: int) -> list[range]:
    return [other for _, other in _descend(index, size)][::-1]


def _consistency_path(old: int, new: int) -> list[range]:
    """The old tree's last complete subtree, then its siblings up to the new root."""
    siblings = []
    for here, other in _descend(old - 1, new):
        siblings.append(other)
        if here.stop == old:
            return [here, *reversed(siblings)]
    raise ValueError(f"a tree of {old} leaves is no proper part of one of {new}")


def prove_inclusion(node: Nodes, index: int, size: int) -> list[bytes]:
    return [_range_hash(node, part.start, part.stop) for part in _inclusion_path(index, size)]


def prove_consistency(node: Nodes, old: int, new: int) -> list[bytes]:
    if old in {0, new}:
        return []
    path = _consistency_path(old, new)
    # The verifier holds the old root already, so a subtree that equals it is left out.
    return [_range_hash(node, part.start, part.stop) for part in path if part != range(old)]


def verify_inclusion(
    leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> None:
    path = _inclusion_path(index, size)
    if 0 <= index < size and len(proof) == len(path):
        digest = leaf
        for part, sibling in zip(path, proof, strict=True):
            digest = _join(sibling, digest) if part.start < index else _join(digest, sibling)
        if digest == root:
            return
    raise VerificationError(f"The proof does not put leaf {index} in this tree of {size}.")


def verify_consistency(
    old: int, old_root: bytes, new: int, new_root: bytes, proof: Sequence[bytes]
) -> None:
    if 0 < old < new:
        first, *path = _consistency_path(old, new)
        hashes = [old_root, *proof] if first == range(old) else list(proof)
        if len(hashes) == len(path) + 1:
            before = after = hashes[0]
            for part, sibling in zip(path, hashes[1:], strict=True):
                if part.start < first.start:
                    before, after = _join(sibling, before), _join(sibling, after)
                else:
                    after = _join(after, sibling)
            if (before, after) == (old_root, new_root):
                return
    elif not proof and (old, old_root) in {(0, EMPTY_ROOT), (new, new_root)}:
        return
    raise VerificationError(f"The tree of {new} events does not extend the one of {old}.")
