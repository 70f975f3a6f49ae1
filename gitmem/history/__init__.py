"""What happened, where a line came from, and taking a change back."""
