"""Who the agent is: its key, its Web4 token and its persona."""
