"""Fetching, running and metering the language models and the two small search models.

Start with `pool.py`, which opens the chosen model as one of the `carriers/`. `meter.py` charges
each call to the agent's energy, and `encoders.py` runs the search models.
"""
