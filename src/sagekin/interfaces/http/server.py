"""The HTTP server: the web page and every API, behind one guard."""

import logging
import os
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from sagekin import __version__
from sagekin.agent import Agent
from sagekin.background.life import Life
from sagekin.errors import SagekinError
from sagekin.interfaces.http import a2a, failures, openai, rest, webhook
from sagekin.interfaces.http.access import Guard, Tickets
from sagekin.interfaces.http.activities import Activities
from sagekin.interfaces.http.failures import Failure
from sagekin.interfaces.http.model_queue import ModelQueue
from sagekin.interfaces.http.openai.responses import Previous

WEB = Path(__file__).parents[1] / "web"
MAX_CONNECTIONS = 200


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (
            error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        )
        raise SagekinError(
            f"Cannot use port {port} on {host} ({reason}). Choose another with --port or --host."
        ) from None
    # Connections inherit this. Without it, a response's body waits 40 ms behind its head.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def application(
    agent: Agent,
    life: Life,
    token: str,
    names: Collection[str] = (),
    origins: Collection[str] = (),
) -> FastAPI:
    """`names` are those that clients call it by, and `origins` the other sites that may call it."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await app.state.activities.close()
        await app.state.queue.close()  # So that a reply which was cut off is recorded.

    app = FastAPI(
        title="sagekin",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.agent, app.state.life, app.state.queue = agent, life, ModelQueue()
    app.state.activities, app.state.tickets = Activities(app.state.queue), Tickets()
    app.state.previous = Previous(agent.record)
    app.state.begun = defaultdict(set)
    logging.getLogger("sagekin").setLevel(logging.INFO)  # An activity shows its notices.
    for router in (rest.router, webhook.router):
        app.include_router(router, responses={"default": {"model": Failure}})
    for router in (openai.router, a2a.router):
        app.include_router(router, responses={"default": {"description": "The protocol's error"}})
    app.mount("/web", StaticFiles(directory=WEB))
    app.add_api_route("/", lambda: FileResponse(WEB / "index.html"), include_in_schema=False)
    app.add_middleware(Guard, agent.tokens, token, names, origins)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=list(origins),
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
        )
    failures.explain_in(app)
    return app


def serving(app: FastAPI) -> uvicorn.Server:
    """It runs until a signal ends it."""
    config = uvicorn.Config(
        app,
        log_level="critical",
        ws="none",
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)
