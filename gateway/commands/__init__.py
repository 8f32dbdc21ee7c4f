"""Chat commands. A button press is a command too."""
