"""The agent while `serve` runs: it senses, notices, runs errands and dreams."""
