"""A G1 in MuJoCo that speaks the real protocol, from a process of its own."""
