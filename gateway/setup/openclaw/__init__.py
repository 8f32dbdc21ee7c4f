"""Moving in from OpenClaw, whose files are only ever read."""
