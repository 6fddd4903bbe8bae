"""What goes beside the diff in a prompt."""
