"""Training: the public commands, and the launching of their workers."""
