"""Learners of effects. None knows any world's rules, objects or goals."""
