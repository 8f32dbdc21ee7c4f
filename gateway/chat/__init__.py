"""Answering people: what they attach, how they wait, and what becomes of their chat."""
