"""Pictures, videos and the browser page."""
