"""Workers, locks, files and the console."""
