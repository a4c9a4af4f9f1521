"""Chores that the agent does with no model, since it has done them before or was taught them.

Start with `repertoire.py`. `induction.py` makes a procedure from episodes, and `lessons.py` makes
one from what the owner teaches.
"""
