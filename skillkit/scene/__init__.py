"""Objects and furniture, independent of any simulator."""
