"""What is still true, for whom and where. Facts go in and verdicts come out: nothing here reads a store."""
