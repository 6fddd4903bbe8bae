"""The gate catalogue and the selector."""
