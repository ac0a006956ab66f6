"""Studies: what is searched, how trials are chosen, run and stored. The only importer of optuna."""
