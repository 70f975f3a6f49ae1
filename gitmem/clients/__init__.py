"""Connecting the programs that agents run in. Only the CLI uses this, since it reads and writes the home folder."""
