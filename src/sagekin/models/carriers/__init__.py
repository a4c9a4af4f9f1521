"""The models that can answer for the agent, behind one protocol."""
