"""Learners of what moves do. None is told a world's rules, but each assumes mechanics of its kind.

`grid.py` is built around MiniGrid's, and `pictures.py` around ARC's. The manual's page on the lab
lists those assumptions.
"""
