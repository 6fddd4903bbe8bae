"""What earlier reviews already cover, and what they left open. Nothing here writes to the ledger."""
