"""Reading people's files into records, with one importer for each format.

To add one, write a class that fits `Importer` in `protocol.py`, as `tables.py` does, and list it
in `sources.py`, where the first importer that recognises a file reads it. An importer of a
binary format goes beside `Pdf` there, since any other binary file is refused.
"""
