"""An MCP server that can hang and crash. With a port, it serves HTTP."""

import os
import sys
import time

from mcp.server import MCPServer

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


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
