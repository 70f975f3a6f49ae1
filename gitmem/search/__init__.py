"""The search index, a cache that follows the branches, and ranking over it."""
