"""Reminders, lists and sums, for a small model. Start with `plan.py`.

Such a model errs when it chooses among many tools. So the classifier picks a family of them, and
the model is shown that family's guide alone.
"""
