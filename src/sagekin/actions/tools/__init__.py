"""The built-in tools. A tool says what it would touch and then runs; the gate says whether it may.

To add one, write a class that fits `Tool` in `protocol.py`, as `web.py` does, and list it in
`actions/toolbox.py`. If it touches files or hosts it needs `targets`, or the law cannot see which.
One that changes files only gives a plan: see `files/`.
Say in `turn/offers.py` which kind of request is offered it, and show it to a small model in one of
the guides in `turn/plans/`.

A tool that works on the agent's own record is described in `memory.py` instead, and is given its
handler in `agent.py`. If it changes anything, list it in `turn/steps.py`, so that it is reported.
"""
