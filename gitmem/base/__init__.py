"""Plumbing that knows nothing of memory: errors, limits, text, times, files, SQLite and the secret scanner."""
