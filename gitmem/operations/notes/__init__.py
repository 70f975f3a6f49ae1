"""Writing and finding notes."""
