"""Have a second model attack a change before it leaves the machine."""

import gc

__version__ = "0.2.0"

# Most of our processes are mostly imports. Collecting garbage during them would add a tenth to their time.
gc.set_threshold(100_000)
