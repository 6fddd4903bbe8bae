"""Find and mask secrets."""
