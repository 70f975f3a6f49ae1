"""Who may do what, where a path belongs, where the store is, and the config."""
