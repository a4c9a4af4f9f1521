"""The owner's permission rules, which are written in Cedar.

Start with `lawbook.py`, which holds the rules in force. `rules.py` turns a rule in plain words
into Cedar, and `evaluator.py` asks Cedar about an act.
"""
