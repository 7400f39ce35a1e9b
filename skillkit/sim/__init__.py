"""Physics engines behind one narrow interface."""
