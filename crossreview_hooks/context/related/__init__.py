"""The code that a reviewer would go looking for. `find.py` holds the flow."""
