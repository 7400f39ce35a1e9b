"""Robots as data: links, joints, sites, gains, colliders, hands and the map from a human."""
