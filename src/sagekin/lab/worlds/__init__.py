"""Adapters. Each only translates observations and actions."""
