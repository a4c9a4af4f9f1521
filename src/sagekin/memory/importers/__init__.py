"""Reading people's files into records, with one importer for each format.

To add one, write a class that fits `Importer` in `protocol.py`, as `tables.py` does, and list it
in `formats.py`, where the first importer that recognises a file reads it. `walking.py` finds the
files in a folder, and `archives.py` those in a zip.
"""
