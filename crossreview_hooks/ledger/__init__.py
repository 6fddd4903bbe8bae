"""Storage of what was reviewed, found, dismissed and skipped."""
