"""Tools from MCP servers. A server starts at its first call, and stays until the agent closes."""

import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from sagekin.actions.tools.oauth import Login, redirect_for
from sagekin.actions.tools.protocol import Args, Effect, Place, Result, ToolError, ToolSpec
from sagekin.actions.tools.server_results import worded
from sagekin.errors import InputError
from sagekin.record.identity.vault import Vault

if TYPE_CHECKING:
    import httpx2
    from anyio.from_thread import BlockingPortal
    from mcp import Client

MAX_TOOLS = 1000
START_SECONDS = 30
_NOT_STREAMABLE = {400, 404, 405}
"""How a server of the older transport, HTTP with SSE, answers the newer one."""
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
    client_id: str = ""
    """For OAuth, where the owner had to register this program themselves."""
    client_secret: str = ""


class Connection:
    def __init__(self, server: Server, vault: Vault) -> None:
        """`server` has its secrets filled in."""
        self._redact = vault.redact
        self._login = Login(vault, server.name, server.client_id, server.client_secret)
        self.server = server
        self._stack = ExitStack()
        self._open: tuple[BlockingPortal, Client] | None = None
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._status = 0
        """Of the last answer to a POST. The SDK's errors leave it out."""

    def list_tools(self) -> list[Any]:
        """The owner is here, so this is when they sign in if the server wants that."""
        url = self.server.url or ""
        try:
            tools = self._pages()
        except ToolError:
            if not self._login.is_wanted(url):
                raise
        else:
            if not self._login.is_wanted(url):
                return tools
        with self._explained():
            self._login.sign_in(url)
        return self._pages()

    def _pages(self) -> list[Any]:
        """A page may be empty and not be the last. A cursor that comes round again ends them."""
        tools: dict[str, Any] = {}
        cursors: list[str | None] = [None]
        while len(tools) <= MAX_TOOLS and len(cursors) <= MAX_TOOLS:
            page = self._call(lambda client: client.list_tools(cursor=cursors[-1]))
            tools |= {tool.name: tool for tool in page.tools}
            if page.next_cursor in cursors and len(tools) <= MAX_TOOLS:
                return list(tools.values())
            cursors.append(page.next_cursor)
        raise InputError(f"{self.server.name} offers more than {MAX_TOOLS:,} tools or pages.")

    def call(self, tool: str, args: Args) -> Result:
        async def ask(client: "Client") -> Result:
            from mcp import MCPError

            try:
                answer = await client.call_tool(tool, dict(args))
            except MCPError as error:
                if self._is_lost(error):
                    raise
                said = f"The MCP server {self.server.name} answered with error {error.code}"
                return Result(f"{said}: {self._redact(error.message)}{self._http()}", failed=True)
            return Result(worded(answer), failed=answer.is_error)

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

        self._status = 0
        with self._explained():
            portal, client = self._open or self._connect()
            return portal.call(timed)

    def _connect(self) -> tuple["BlockingPortal", "Client"]:
        from anyio.from_thread import start_blocking_portal

        logging.getLogger("mcp").addHandler(logging.NullHandler())  # Failures come to us anyway.
        portal = self._stack.enter_context(start_blocking_portal())

        def opened(*, sse: bool) -> "Client":
            return self._stack.enter_context(portal.wrap_async_context_manager(self._client(sse)))

        try:
            client = opened(sse=False)
        except Exception as first:
            if self._status not in _NOT_STREAMABLE:
                raise
            try:
                client = opened(sse=True)
            except Exception as second:  # A plain refusal of that too says nothing new.
                raise (second if _is_about_oauth(_cause(second)) else first) from None
        self._open = portal, client
        return self._open

    @asynccontextmanager
    async def _client(self, sse: bool) -> AsyncIterator["Client"]:
        import anyio
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        server = self.server
        with anyio.fail_after(min(server.seconds, START_SECONDS)) as starting:
            async with AsyncExitStack() as stack:
                if not server.url:
                    program, *words = server.command
                    # Not in the workspace, where `python -m` would run what the agent wrote.
                    how = StdioServerParameters(
                        command=program, args=words, env=server.env, cwd="/"
                    )
                    transport = stdio_client(how, self._log)
                elif sse:
                    http = self._http_client(server.url)
                    transport = sse_client(server.url, httpx_client_factory=lambda *_, **__: http)
                else:
                    http = await stack.enter_async_context(self._http_client(server.url))
                    transport = streamable_http_client(server.url, http_client=http)
                client = Client(transport, mode="legacy" if sse else "auto")
                await stack.enter_async_context(client)
                starting.deadline = float("inf")
                yield client

    def _http_client(self, url: str) -> "httpx2.AsyncClient":
        import httpx2

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        has_key = "authorization" in map(str.lower, self.server.headers)
        return httpx2.AsyncClient(
            headers=self.server.headers,
            auth=None if has_key else self._login.auth(url),
            # A stream is silent between calls, and each call has a limit of its own.
            timeout=httpx2.Timeout(self.server.seconds + 5, read=None),
            event_hooks={"response": [note]},
        )

    def _http(self) -> str:
        return f" (HTTP {self._status})" if self._status >= 400 else ""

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
            trouble = self._trouble(_cause(error))
            raise ToolError(self._redact(f"The MCP server {self.server.name} {trouble}")) from None

    def _trouble(self, error: BaseException) -> str:
        from mcp.client.oauth import AuthorizationRequiredError, PreRegistrationRequiredError

        by_key = "If it takes a key instead, give that with --header."
        if isinstance(error, AuthorizationRequiredError):
            self._login.note_refusal(self.server.url or "", error.challenge)
            return f"wants you to sign in. Run `sagekin tools add {self.server.name} URL` again."
        if isinstance(error, PreRegistrationRequiredError):
            where = f"at {error.issuer}, with the redirect address {redirect_for(error.issuer)}"
            return f"needs you to register an app {where}. Give its id with --client-id. {by_key}"
        if _is_about_oauth(error):
            return f"could not sign you in ({error}). {by_key}"
        if self._status in {401, 403}:
            return f"refused access{self._http()}. Check the key that --header gives it."
        cause = (
            "did not answer in time"
            if isinstance(error, TimeoutError)
            else f"failed ({error}){self._http()}"
        )
        self._log.seek(0)
        last = self._redact(self._log.read()).strip().splitlines()[-1:]
        said = f" Its last words: {last[0][:300]}" if last else ""
        check = "its address, and that it runs" if self.server.url else "that it runs by itself"
        return f"{cause}. Check {check}.{said}"

    def _disconnect(self) -> None:
        self._open = None
        with suppress(Exception):  # A dead server cannot say goodbye.
            self._stack.close()

    def close(self) -> None:
        self._disconnect()
        self._log.close()


def _cause(error: BaseException) -> BaseException:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def _is_about_oauth(error: BaseException) -> bool:
    from mcp.client.oauth import OAuthError

    return isinstance(error, OAuthError)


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
