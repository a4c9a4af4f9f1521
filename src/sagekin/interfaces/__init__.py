"""The ways in. They hold no logic that the Python API lacks."""
