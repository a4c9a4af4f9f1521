"""The gate under another Unix user, which the agent can ask but cannot change."""
