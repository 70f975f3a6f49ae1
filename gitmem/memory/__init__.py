"""An open memory, and one call's session on it."""
