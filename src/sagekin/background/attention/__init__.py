"""Scoring what sensors report, to decide what deserves the model's time. No language model runs.

Start with `attention.py`. Numbers, one-word states and texts each have a scorer of their own.
"""
