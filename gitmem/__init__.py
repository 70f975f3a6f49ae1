"""Shared memory for AI agents, kept in git and changed by review."""

__version__ = "0.2.0"
