"""Changing a value in a settings file, and nothing else. Start with `tool.py`.

Each format gives the `values` of a text by their dotted keys, and the text with one `changed`.
"""
