"""The command line. Each command calls one public function."""
