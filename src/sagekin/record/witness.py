"""Witnessing another log: cosigning its checkpoints, but only as long as it has only grown.

The warden does this for its agent, and the members of a society for one another.
"""

from collections.abc import Sequence

from sagekin.errors import VerificationError
from sagekin.record import merkle
from sagekin.record.checkpoint import Checkpoint, cosignature
from sagekin.record.store import Record


def cosigned(ours: Record, new: Checkpoint, old: Checkpoint | None, proof: Sequence[bytes]) -> str:
    """The note of `new` with our signature added. `proof` leads to it from `old`, the last seen."""
    if old and new.size < old.size:
        raise VerificationError(
            f"The history was rolled back: it had {old.size} events, and now has {new.size}."
        )
    if old:
        try:
            merkle.verify_consistency(old.size, old.root, new.size, new.root, proof)
        except VerificationError:
            raise VerificationError(
                f"The history was rewritten: its first {old.size} events are not those seen before."
            ) from None
    return f"{new}{cosignature(new, ours.name, ours.signer, ours.clock())}\n"
