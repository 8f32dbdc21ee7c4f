"""Who may talk to the agent, and whose data is whose."""
