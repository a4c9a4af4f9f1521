"""Reading times, in the three ways that they are written.

`periods.py` finds the days that running text speaks of, `timestamps.py` reads a date that is
written out in full, and `schedules.py` reads when something is to happen. It takes a phrase apart
with `durations.py`, `clocks.py` and `days.py`. `moves.py` changes part of a time,
`translations.py` checks a model's English for one, and `descriptions.py` says one back.
"""
