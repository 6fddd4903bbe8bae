"""Have a second model attack a change before it leaves the machine."""

__version__ = "0.1.0"
