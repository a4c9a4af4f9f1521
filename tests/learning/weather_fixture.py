"""An MCP server with one tool, which fails at a share of its calls. It takes that and a seed."""

import random
import sys

from mcp.server import MCPServer

server = MCPServer("weather")
share, chance = float(sys.argv[1]), random.Random(sys.argv[2])


@server.tool()
def forecast(city: str) -> str:
    """Get the weather forecast for a city."""
    if chance.random() < share:
        raise RuntimeError("The service is unavailable.")
    return f"{city}: sunny, 21 degrees."


server.run()
