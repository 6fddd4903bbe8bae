"""What the ledger's links already cover, as pure functions."""
