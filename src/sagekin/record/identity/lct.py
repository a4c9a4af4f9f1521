"""The agent's Web4 Linked Context Token: an id bound to its key, as a JSON-LD document."""

import hashlib
from base64 import b32encode
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from sagekin.record import Signer

ENTITY_TYPE = "ai"
NEUTRAL = 0.5


def lct_id(public_key: bytes) -> str:
    digest = b32encode(hashlib.sha256(public_key).digest()).decode()
    return f"lct:web4:mb32:b{digest.lower().rstrip('=')}"


def binding_message(public_key: bytes, entity_type: str, created_at: str) -> bytes:
    return "\n".join(["web4:lct:binding:v1", lct_id(public_key), entity_type, created_at]).encode()


def document(signer: Signer, lineage: Sequence[tuple[bytes, datetime]]) -> dict[str, object]:
    """`lineage` is each key that the agent has had, and when it began.

    Keys and signatures are multibase: `f`, then hex. Trust is neutral, being unmeasured.
    """
    key, created_at = signer.public_key, _zulu(lineage[-1][1])
    rotations = [
        {"parent": lct_id(old), "reason": "rotation", "ts": _zulu(when)}
        for (old, _), (_, when) in pairwise(lineage)
    ]
    proof = signer.sign(binding_message(key, ENTITY_TYPE, created_at))
    return {
        "@context": ["https://web4.io/contexts/lct.jsonld"],
        "@type": "web4:LinkedContextToken",
        "lct_id": lct_id(key),
        "subject": f"did:web4:key:f{key.hex()}",
        "binding": {
            "entity_type": ENTITY_TYPE,
            "public_key": f"f{key.hex()}",
            "created_at": created_at,
            "binding_proof": f"f{proof.hex()}",
        },
        "mrh": {"bound": [], "paired": [], "witnessing": [], "horizon_depth": 3},
        "policy": {"capabilities": ["remember", "recall", "answer", "act"]},
        "t3_tensor": dict.fromkeys(
            ["talent", "training", "temperament", "composite_score"], NEUTRAL
        ),
        "v3_tensor": dict.fromkeys(
            ["valuation", "veracity", "validity", "composite_score"], NEUTRAL
        ),
        "revocation": {"status": "active"},
    } | ({"lineage": rotations} if rotations else {})


def _zulu(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
