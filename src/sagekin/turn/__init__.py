"""A turn: one message, the acts that it leads to, and the reply.

Start with `loop.py`, which names each step and the module that does it. `assembly.py` builds the
steps, and is where `--without` takes effect.

To add a kind of request, recognise it with a function in `language/`, give it a field of `Reading`
in `reading.py`, write a plan for it in `plans/`, and have `planner.py` choose that plan. Any
service that these need is handed to them in `assembly.py`. If the model
only needs one more thing that it can do, add a tool instead: see `actions/tools/`.
"""
