"""Removing a text or an entry from all of history: the one operation that rewrites it."""
