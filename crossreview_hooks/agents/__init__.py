"""The hooks of coding agents: opting in, and answering their events."""
