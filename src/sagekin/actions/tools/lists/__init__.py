"""Lists in the owner's own notes. `tools.py` has the tools, and `catalog.py` finds the lists."""
