"""Reading times, in the three ways that they are written.

`periods.py` finds the days that running text speaks of, `timestamps.py` reads a date that is
written out in full, and `schedules.py` reads when something is to happen.
"""
