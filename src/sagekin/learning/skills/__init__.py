"""Skills, whose text changes only through a verified record, after Savante.

Start with `interactions.py`, which records each use, and then `workshop.py`, which proposes and
tests an edit. `shelf.py` lists the skills that an agent has.
"""
