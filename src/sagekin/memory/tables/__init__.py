"""Notes and rows as a table, so that code can select, count and sort what a question asks for.

`finding.py` finds the table that a question is about. `options.py` lists the few conditions and
results that could be meant, for a model to choose among, and `results.py` works them out.
"""
