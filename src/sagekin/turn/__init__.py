"""A turn: one message, the acts that it leads to, and the reply.

Start with `loop.py`, which names each step and the module that does it. `assembly.py` builds the
steps, and is where `--without` takes effect.

To add a kind of request, put examples of it in a new file in `language/examples/requests/`. If it
only needs a tool, have `offers.py` offer that: see `actions/tools/`. Otherwise write a plan for it
in `plans/`, and have `planner.py` choose that plan when the `Reading` is surely of that kind. Any
service that the plan needs is handed to the planner in `assembly.py`.
"""
