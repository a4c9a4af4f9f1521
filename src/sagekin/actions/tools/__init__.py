"""What the agent can do. A tool only aims and runs; whether it may is for the gate to say."""
