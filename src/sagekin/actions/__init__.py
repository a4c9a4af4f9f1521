"""Everything that the agent does to the world, and the one gate that it all passes.

Start with `gate.py`, which rules on each act by the `law/`, and has `effector.py` run its tool.
The rest of the program reaches the gate through `gateway.py`. A `warden/` is the same gate under
another Unix user, and `oversight.py` applies the same law to another agent's acts.
"""
