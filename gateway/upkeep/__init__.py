"""Looking after what is stored: the audit, the sweeper, and `why`."""
