"""Chores that the agent has learned by heart, and does with no model."""
