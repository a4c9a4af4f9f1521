"""Accounts for a person, read back from the record: `why`, `status`, the timeline and the trends.

They draw on every package below them, which is why they stand apart. `model_trial.py` replays
recorded turns on another model. Start with `explanations.py`.
"""
