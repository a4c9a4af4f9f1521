"""OpenAI's API, through which any of its clients gets a model with memory.

`exchange.py` decides how a request is handled. `chat.py` and `responses.py` are its two dialects.
"""

from fastapi import APIRouter

from sagekin.interfaces.http.access import needs
from sagekin.interfaces.http.openai import chat, embeddings, models, responses

router = APIRouter(prefix="/v1", tags=["OpenAI"], dependencies=[needs("chat")])
for part in (chat, responses, embeddings, models):
    router.include_router(part.router)
