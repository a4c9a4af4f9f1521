"""The ways in: the command line, HTTP with the web page, MCP, and the hook for Claude Code.

Each translates a request into calls on the Python API, and holds no logic of its own. Start with
`cli/app.py` or `http/server.py`.
"""
