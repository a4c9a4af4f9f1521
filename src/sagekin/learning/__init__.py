"""What recorded outcomes and the owner's feedback teach. All of it is derived from the record.

Start with `episodes.py`, which keeps how each turn went. `policies.py` predicts from episodes and
`routes.py` chooses by those predictions. `trust.py` rates tools, sensors and models. `procedures/`
are chores that need no model, and `skills/` are instructions that change only after a trial.
"""
