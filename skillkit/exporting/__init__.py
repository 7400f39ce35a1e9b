"""Deployable policies as bundles that need neither torch nor this SDK."""
