"""Putting the hooks in place, taking them out, and checking the set-up."""
