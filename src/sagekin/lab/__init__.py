"""Throwaway agents in unknown worlds, and the ablations that show what their learning is worth."""
