"""Motions: the prior, retargeting, IK and filters."""
