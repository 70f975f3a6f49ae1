"""Views for a person, whose screen has no size limit. They only read."""
