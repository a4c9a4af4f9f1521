"""Notes and rows as a table, so that code can select, count and sort what a question asks for.

`catalog.py` chooses the table that a question is about, and `finding.py` makes it. `options.py`
lists the few conditions and results that could be meant, and `results.py` works out those chosen.
"""
