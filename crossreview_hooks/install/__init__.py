"""Putting the hooks in place, and taking them out."""
