"""Keep the tests' files in memory, where making and deleting them costs far less than on a disk."""

import os

_MEMORY = "/dev/shm"
_BYTES_NEEDED = 2 << 30


def folder_in_memory():
    """None on a machine that has none, and in a container whose own is small or runs no programs."""
    if not os.access(_MEMORY, os.W_OK):
        return None
    space = os.statvfs(_MEMORY)
    if space.f_flag & os.ST_NOEXEC or space.f_bavail * space.f_frsize < _BYTES_NEEDED:
        return None
    return _MEMORY
