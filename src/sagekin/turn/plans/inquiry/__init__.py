"""An inquiry into why a command fails. Each supposed cause is mended on a copy, to see if it was.

Start with `plan.py`. `suspects.py` finds the causes that code can see, and `proposals.py` asks the
model for others.
"""
