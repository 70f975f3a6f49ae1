"""Bringing entries in from files, and writing them out again."""
