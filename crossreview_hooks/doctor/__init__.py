"""Check the whole set-up."""
