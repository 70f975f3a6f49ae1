"""Reading and updating wiki pages."""
