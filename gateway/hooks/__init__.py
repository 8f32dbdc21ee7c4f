"""Connects hooks and plugins to the running gateway."""
