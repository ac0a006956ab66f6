"""One job a module: `run(settings)` returns a Result."""
