"""`crossreview eval`: review commits whose defects are known, and count what was found."""
