"""Putting the hooks and the advisor in place, checking them, and taking them out."""
