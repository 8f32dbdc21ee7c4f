"""The operator's own code, run on events: hooks and plugins."""
