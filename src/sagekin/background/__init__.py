"""What `serve` runs while the owner is away: sensors, schedules, standing orders and the inbox.

Start with `life.py`, whose beat takes in what the `sensors/` report, has `attention/` score it,
and fires what is due. Work that needs the model is queued as an errand, which `worker.py` then
hands to the loop in `turn/`.
"""
