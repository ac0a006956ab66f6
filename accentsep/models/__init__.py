"""Model families, the weights file, and what MLflow loads."""
