"""Notes and rows as a table, so that code can select, count and sort what a question asks for.

`catalog.py` lists the tables that a question may be about, and `finding.py` makes one. `options.py`
lists the few conditions and results that could be meant, and `results.py` works out those chosen.
"""
