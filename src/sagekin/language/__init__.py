"""What a text means. All that depends on English wording is here, and nothing here does any I/O.

`words.py` turns text in any script into search terms, and `times/` reads dates. The other modules
each judge one thing about a sentence, such as `questions.py`, `remarks.py`, and `tool_hints.py`,
which says which built-in tools a request calls for.
"""
