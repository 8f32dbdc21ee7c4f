"""When to speak and what to do, with no platform, model SDK or interface."""
