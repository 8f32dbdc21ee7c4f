"""Setting up, checking, backing up and moving in."""
