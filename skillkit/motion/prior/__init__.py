"""The built-in text- and point-guided motion prior."""
