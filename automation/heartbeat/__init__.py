"""Periodic turns that work through a checklist, and the system events that wake them."""
