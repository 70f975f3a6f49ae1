"""Looking after a store: doctor, tokens and background jobs."""
