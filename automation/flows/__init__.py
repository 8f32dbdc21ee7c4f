"""Durable multi-step flows."""
