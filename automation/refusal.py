class Refusal(Exception):
    """Bad input or a limit. The message is plain text for whoever asked: a person or the model."""
