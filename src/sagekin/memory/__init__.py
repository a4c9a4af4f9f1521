"""Verbatim records, the indexes that find them, and what is learned from them."""
