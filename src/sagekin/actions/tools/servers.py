"""Tools from MCP servers. A server starts at its first call, and stays until the agent closes."""

import json
import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from sagekin.actions.tools.protocol import Args, Effect, Place, Result, ToolError, ToolSpec
from sagekin.errors import InputError

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client

MAX_TOOLS = 1000
START_SECONDS = 30
_T = TypeVar("_T")


@dataclass(frozen=True)
class Server:
    """How to reach a server: by `command` over stdio, or by `url`.

    `tools` are those that it had when the owner added it. It cannot change them unseen.
    """

    KIND: ClassVar[str] = "server"
    name: str
    command: tuple[str, ...] = ()
    url: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    seconds: float = 60
    tools: dict[str, ToolSpec] = field(default_factory=dict)
    """By the server's own names for them."""


class Connection:
    def __init__(self, server: Server, redact: Callable[[str], str]) -> None:
        """`server` has its secrets filled in."""
        self._redact = redact
        self.server = server
        self._stack = ExitStack()
        self._open: tuple[BlockingPortal, Client] | None = None
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115

    def list_tools(self) -> list[Any]:
        page = self._call(lambda client: client.list_tools())
        tools = list(page.tools)
        while (cursor := page.next_cursor) and page.tools and len(tools) <= MAX_TOOLS:
            page = self._call(lambda client: client.list_tools(cursor=cursor))
            tools += page.tools
        if len(tools) > MAX_TOOLS:
            raise InputError(f"{self.server.name} offers more than {MAX_TOOLS:,} tools.")
        return tools

    def call(self, tool: str, args: Args) -> Result:
        async def ask(client: "Client") -> Result:
            from mcp import MCPError

            try:
                answer = await client.call_tool(tool, dict(args))
            except MCPError as error:
                if self._is_lost(error):
                    raise
                said = f"The MCP server {self.server.name} answered with error {error.code}"
                return Result(f"{said}: {self._redact(error.message)}", failed=True)
            parts, data = [_worded(part) for part in answer.content], answer.structured_content
            if not any(parts) or (data is not None and not _repeats(data, parts)):
                parts.append(json.dumps(data, ensure_ascii=False))
            return Result("\n".join(filter(None, parts)), failed=answer.is_error)

        return self._call(ask)

    def _is_lost(self, error: Exception) -> bool:
        from mcp.shared import exceptions as sdk

        lost = (sdk.ConnectionClosedError, sdk.RequestTimeoutError, sdk.SessionNotFoundError)
        # Some servers tell of an expired session with a 400, which the SDK takes for a plain error.
        return isinstance(error, lost) or bool(self.server.url and "session" in str(error).lower())

    def _call(self, request: Callable[["Client"], Awaitable[_T]]) -> _T:
        import anyio

        async def timed() -> _T:
            with anyio.fail_after(self.server.seconds):
                return await request(client)

        with self._explained():
            portal, client = self._open or self._connect()
            return portal.call(timed)

    def _connect(self) -> tuple["BlockingPortal", "Client"]:
        from anyio.from_thread import start_blocking_portal

        logging.getLogger("mcp").addHandler(logging.NullHandler())  # Failures come to us anyway.
        portal = self._stack.enter_context(start_blocking_portal())
        client = self._stack.enter_context(portal.wrap_async_context_manager(self._client()))
        self._open = portal, client
        return self._open

    @asynccontextmanager
    async def _client(self) -> AsyncIterator["Client"]:
        import anyio
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self.server
        with anyio.fail_after(min(server.seconds, START_SECONDS)) as starting:
            async with AsyncExitStack() as stack:
                if server.url:
                    http = httpx2.AsyncClient(headers=server.headers, timeout=server.seconds + 5)
                    await stack.enter_async_context(http)
                    transport = streamable_http_client(server.url, http_client=http)
                else:
                    program, *words = server.command
                    # Not in the workspace, where `python -m` would run what the agent wrote.
                    how = StdioServerParameters(
                        command=program, args=words, env=server.env, cwd="/"
                    )
                    transport = stdio_client(how, self._log)
                client = await stack.enter_async_context(Client(transport))
                starting.deadline = float("inf")
                yield client

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """After a failure here the connection is dropped, so that the next call starts afresh."""
        try:
            yield
        except ImportError:
            raise InputError(
                "MCP servers need an extra. In sagekin's folder, run: pip install '.[mcp]'"
            ) from None
        except Exception as error:  # The SDK passes on whatever its transports raise.
            self._disconnect()
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            cause = (
                "did not answer in time"
                if isinstance(error, TimeoutError)
                else f"failed ({self._redact(str(error))})"
            )
            self._log.seek(0)
            last = self._redact(self._log.read()).strip().splitlines()[-1:]
            said = f" Its last words: {last[0][:300]}" if last else ""
            raise ToolError(
                f"The MCP server {self.server.name} {cause}. Check that it runs by itself.{said}"
            ) from None

    def _disconnect(self) -> None:
        self._open = None
        with suppress(Exception):  # A dead server cannot say goodbye.
            self._stack.close()

    def close(self) -> None:
        self._disconnect()
        self._log.close()


def _worded(part: Any) -> str:
    """Its text or, failing that, its kind and whatever name and address it has."""
    held = getattr(part, "resource", part)
    names = (part.type, getattr(held, "name", ""), getattr(held, "uri", ""))
    return getattr(held, "text", f"({' '.join(str(name) for name in names if name)})")


def _repeats(data: object, parts: list[str]) -> bool:
    """Servers often send their data as text too, and wrap a bare value or a list as `result`."""
    values = list[object]()
    for part in parts:
        with suppress(ValueError, RecursionError):
            values.append(json.loads(part))
    return any(data in (form, {"result": form}) for form in (*parts, parts, *values, values))


@dataclass(frozen=True)
class ServerTool:
    """Its effect is outward whatever the server hints, since a hint is only the server's word."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    call: Callable[[Args, Place], Result]
    effect: Effect = "outward"

    def run(self, args: Args, place: Place) -> Result:
        return self.call(args, place)
