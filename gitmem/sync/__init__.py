"""Backup: to a git remote, from other machines, and to an archive."""
