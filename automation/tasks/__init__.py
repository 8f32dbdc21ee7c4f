"""The ledger of detached work."""
