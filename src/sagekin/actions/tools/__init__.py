"""The built-in tools. A tool says what it would touch and then runs; the gate says whether it may.

To add one, write a class that fits `Tool` in `protocol.py`, as `readers.py` does, and list it in
`actions/toolbox.py`. Then give it a hint in `language/tool_hints.py`, or no request is offered it.
A tool that works on the agent's own record is described in `memory.py` instead, and is given its
handler in `agent.py`.
"""
