"""The git repository: objects, refs, snapshots and the git command."""
