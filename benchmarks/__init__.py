"""Timings. The model is the tests' stand-in and its delay is simulated, so these show cost, never review quality."""
