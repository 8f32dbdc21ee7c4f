"""Follow-ups that the agent infers from conversation."""
