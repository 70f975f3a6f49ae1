"""The files on disk: mirroring branches to them, and recording direct edits of them."""
