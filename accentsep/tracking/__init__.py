"""Runs, artifacts and models in MLflow. The only importer of mlflow."""

from accentsep.runtime.environment import mlflow_settings

with mlflow_settings():  # otherwise importing MLflow starts its telemetry
    import mlflow  # noqa: F401
