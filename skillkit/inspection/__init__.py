"""Finding what keeps a robot from following a motion, and repairing it."""
