"""The steps that `agent.py` calls in order."""
