"""A model turn: prompt, providers and tools."""
