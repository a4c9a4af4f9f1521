"""A request that takes tools: which to offer, each step, and the report of what was done."""
