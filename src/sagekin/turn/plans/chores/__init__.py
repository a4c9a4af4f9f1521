"""Chores on files, tables and settings for a small model, which only fills in arguments.

Start with `plan.py`. The model first sees an outline of the folder, the table or the settings, and
its grammar offers only what is really there.
"""
