"""The page and the figures that `report` writes."""
