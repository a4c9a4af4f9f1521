"""Several agents that work together under shared law, over NATS."""
