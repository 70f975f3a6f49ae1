"""Proposals to change trusted memory, and decisions on them."""
