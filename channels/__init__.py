"""Chat platforms. An adapter reports facts and tries each send once."""
