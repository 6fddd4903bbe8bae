"""The record of a push that travels with it, and what others can tell from that."""
