from automation.arguments import read_input

__all__ = ["read_input"]
