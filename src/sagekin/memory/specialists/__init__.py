"""Small routines that improve the evidence for an answer, or check the answer, with no model.

They follow SAGE's iterative refinement. Start with `protocol.py`; `roster.py` lists them.
"""
