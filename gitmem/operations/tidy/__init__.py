"""Keeping the memory tidy: what a curator should look at next, and the call that settles it."""
