"""The backends that can run a language model, behind one protocol.

Start with `protocol.py`. `choice.py` turns what the owner typed into one of the others.
"""
