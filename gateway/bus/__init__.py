"""The one path: inbox, lanes, outbox."""
