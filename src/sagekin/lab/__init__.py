"""Experiments on throwaway agents, and the curriculum that raises a new one. An optional extra.

Start with `runs.py`, which trains an agent in one of the `worlds/` and then tests it.
`ablation.py` repeats that with each part switched off.
"""
