"""The tools that read and change files.

Start with `planning.py`: a tool that changes files only works out a list of steps. The law rules on
each, `transaction.py` carries them out whole or not at all, and `undoing.py` takes them back.
"""
