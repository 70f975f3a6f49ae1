"""Reading, listing and editing files and entries."""
