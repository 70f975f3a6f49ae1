"""Proposing changes to trusted memory, and deciding them."""
