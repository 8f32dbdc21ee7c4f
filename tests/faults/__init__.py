"""Real gateway processes under load and faults. See docs/reliability.md."""
