"""MCP servers over HTTP, made with the official SDK: OAuth, the older transport, and paging."""

import re
import secrets
import socket
import threading
import webbrowser
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server import Server as LowLevelServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from mcp.types import ListToolsResult, Tool
from support import files_holding, free_port

from sagekin import Scope, Server, ToolError
from sagekin.actions.tools import oauth


@pytest.fixture
def host():
    """Serves the application that is made for an address, and gives that address."""
    with ExitStack() as stack:

        def host_(make):
            listening = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            url = f"http://127.0.0.1:{listening.getsockname()[1]}"
            server = uvicorn.Server(uvicorn.Config(make(url), log_config=None))
            thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(vars(server).update, should_exit=True, force_exit=True)
            return url

        yield host_


@pytest.fixture
def visits(monkeypatch):
    """The pages that were opened, in a browser whose user agrees to everything."""
    opened = []

    def open_(url):
        opened.append(url)
        httpx.get(url, follow_redirects=True)

    monkeypatch.setattr(webbrowser, "open", open_)
    return opened


class Accounts:
    """An authorization server whose refresh tokens work once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, scopes=[], expires_at=2**40, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, *_):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


def guarded(accounts, path, *, registers=True):
    def make(url):
        settings = AuthSettings(
            issuer_url=url,
            validate_token_resource=False,
            resource_server_url=url + path,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
        )
        server = MCPServer("wiki", auth_server_provider=accounts, auth=settings, log_level="ERROR")
        server.add_tool(lambda: get_access_token().token, "token")
        return server.sse_app() if path == "/sse" else server.streamable_http_app()

    return make


def test_the_owner_signs_in_once_and_the_tokens_stay_in_the_vault(open_agent, host, visits):
    accounts, agent = Accounts(), open_agent()
    wiki = Server("wiki", url=host(guarded(accounts, "/mcp")) + "/mcp", seconds=10)
    agent.tools.add_server(wiki)
    agent.law.enact("allow", "wiki_*")
    agent.tools.close()

    agent = open_agent()
    accounts.access.clear()
    assert agent.act("wiki_token").result == "{{secret:OAUTH_wiki}}"
    assert not any(files_holding(agent.home, t) for t in [*accounts.access, *accounts.refresh])
    assert agent.secrets_for("wiki") == {}

    accounts.access.clear()
    accounts.refresh.clear()
    assert "tools add wiki" in agent.act("wiki_token").result
    assert len(visits) == 1
    agent.tools.add_server(wiki)
    assert (agent.act("wiki_token").status, len(visits)) == ("done", 2)
    agent.tools.remove_server("wiki")
    assert agent.vault.scopes() == {}


def test_a_server_that_cannot_be_entered_says_why(agent, host, visits):
    url = host(guarded(Accounts(), "/mcp", registers=False))
    with pytest.raises(ToolError, match="HTTP 401"):
        agent.tools.add_server(Server("wiki", url=f"{url}/mcp", headers={"authorization": "Old"}))
    with pytest.raises(ToolError, match="HTTP 404"):
        agent.tools.add_server(Server("wiki", url=f"{url}/nowhere"))
    assert (visits, agent.vault.scopes()) == ([], {})


def test_an_app_that_the_owner_registered_signs_in_over_sse(agent, host, visits, monkeypatch):
    monkeypatch.setattr(
        oauth, "_REDIRECT", f"http://127.0.0.1:{free_port()}/{{issuer_hash}}/callback"
    )
    url = host(guarded(accounts := Accounts(), "/sse", registers=False))
    with pytest.raises(ToolError, match="--client-id") as refusal:
        agent.tools.add_server(Server("wiki", url=f"{url}/sse"))
    accounts.clients["app"] = OAuthClientInformationFull(
        client_id="app",
        client_secret="swordfish",
        token_endpoint_auth_method="client_secret_post",
        redirect_uris=re.findall(r"http\S+/callback", str(refusal.value)),
    )
    agent.vault.keep("APP", "swordfish", Scope(("wiki",)))
    app = {"client_id": "app", "client_secret": "{{secret:APP}}"}
    assert agent.tools.add_server(Server("wiki", url=f"{url}/sse", **app))
    assert agent.approve(agent.act("wiki_token").seq).status == "done"


def test_no_tool_is_lost_to_an_empty_page_or_to_a_like_name(agent, host):
    pages = {None: (["a.b"], "empty"), "empty": ([], ""), "": (["a_b", "c"], "empty")}

    async def list_tools(_, params):
        names, cursor = pages[params and params.cursor]
        tools = [Tool(name=name, input_schema={"type": "object"}) for name in names]
        return ListToolsResult(tools=tools, next_cursor=cursor)

    url = host(lambda _: LowLevelServer("paged", on_list_tools=list_tools).streamable_http_app())
    assert len({spec.name for spec in agent.tools.add_server(Server("x", url=f"{url}/mcp"))}) == 3
