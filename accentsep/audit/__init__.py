"""The audit for leaks: what in a table would flatter a score, decided by its content."""
