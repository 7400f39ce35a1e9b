"""Motion files of other tools, read into and written from a robot's trajectory."""
