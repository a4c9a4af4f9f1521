"""Several agents that share work under shared law, over a NATS broker. It is an optional extra.

Start with `fleet.py`, the public `Fleet`. `society.py` derives the members and their law from a
signed ledger, and `node.py` is what a member runs while it serves.
"""
