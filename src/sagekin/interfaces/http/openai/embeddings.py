"""Embeddings, by the agent's own search model. Nothing is stored."""

from base64 import b64encode
from typing import Literal

import msgspec
from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sagekin.errors import InputError, ModelError
from sagekin.interfaces.http.access import TheAgent
from sagekin.models.carriers.protocol import estimate_tokens
from sagekin.models.encoders import MAX_CHARACTERS

MAX_INPUTS = 2048

router = APIRouter()


class Texts(BaseModel):
    """Whatever `model` is named, the search model answers."""

    input: str | list[str] | list[int] | list[list[int]] = Field(min_length=1)
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


@router.post("/embeddings")
def embeddings(given: Texts, agent: TheAgent) -> Response:
    listed = [given.input] if isinstance(given.input, str) else given.input
    texts = [each[:MAX_CHARACTERS] for each in listed if isinstance(each, str)]
    if len(texts) < len(listed):
        raise InputError(
            "Send text. The numbers of another model's tokens mean nothing to this one."
        )
    if len(texts) > MAX_INPUTS:
        raise InputError(f"Send at most {MAX_INPUTS:,} texts at once.")
    if not (encoder := agent.index.encoder()):
        raise ModelError("The search model cannot be loaded. `sagekin doctor` says why.")
    vectors = encoder.embed(texts).astype("<f4")
    if given.dimensions not in {None, vectors.shape[1]}:
        raise InputError(f"The search model's vectors have {vectors.shape[1]} dimensions.")
    is_packed = given.encoding_format == "base64"
    spelled = (b64encode(v.tobytes()).decode() if is_packed else v.tolist() for v in vectors)
    tokens = sum(map(estimate_tokens, texts))
    document = {
        "object": "list",
        "model": agent.index.embedder.spec.rpartition("/")[2],
        "data": [
            {"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(spelled)
        ],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }
    return Response(msgspec.json.encode(document), media_type="application/json")
