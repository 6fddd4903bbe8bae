"""One review, from its job to its recorded report. Start reading at pipeline.py."""
