"""Whole-trajectory inverse kinematics on PyRoki's robot model. Only this package uses JAX."""
