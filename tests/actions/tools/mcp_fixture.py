"""An MCP server that can hang and crash. With a port, it serves HTTP."""

import os
import sys
import time

from mcp import MCPError
from mcp.server import MCPServer
from mcp.types import CallToolResult

server = MCPServer("fixture")


@server.tool()
def echo(text: str) -> str:
    """Say the text back, with the token."""
    return f"{text} {os.environ.get('TOKEN', '')}".strip()


@server.tool()
def hang() -> str:
    time.sleep(60)
    return ""


@server.tool()
def crash() -> str:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def refuse() -> str:
    raise MCPError(-32602, "No such city.")


@server.tool()
def reply(result: dict) -> CallToolResult:
    return CallToolResult.model_validate(result)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
