"""What a text means. All that depends on wording is here, and nothing here touches a home.

Start with `intent.py`, whose classifiers learn from the sentences in `examples/`. A misreading is
mended there, with more examples. `words.py` turns text in any script into search terms, `times/`
reads dates, and `marks.py` finds syntax such as a path. The other modules hold English patterns.
"""
