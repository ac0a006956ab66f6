"""The study that users would write themselves: Optuna on SQLite, a scikit-learn pipeline,
MLflow's fluent API and matplotlib, logging what an accentsep trial logs."""

import math
import tempfile
from pathlib import Path

import matplotlib as mpl
import mlflow
import numpy as np
import optuna
from matplotlib import pyplot
from sklearn import metrics
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

mpl.use("agg")
SHRINKAGE = 0.1


class TowardDiagonal(EmpiricalCovariance):
    """Shrinks as accentsep's `common` does, so that the two sides' errors can be compared."""

    def fit(self, X, y=None):
        full = np.cov(X.T, bias=True)
        self.covariance_ = (1 - SHRINKAGE) * full + SHRINKAGE * np.diag(np.diag(full))
        return self


CLASSIFIERS = {
    "basic": lambda: QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=SHRINKAGE, tol=0),
    "common": lambda: LinearDiscriminantAnalysis("lsqr", covariance_estimator=TowardDiagonal()),
    "diagonal": GaussianNB,
}


def study(X, y, folds, trials: list[dict], folder: Path) -> list[optuna.trial.FrozenTrial]:
    """Run trials with these parameters, in a new folder."""

    def objective(trial):
        params = {
            "gamma": trial.suggest_float("gamma", 0.001, 0.1, log=True),
            "n_components": trial.suggest_int("n_components", 2, 160),
            "covariance": trial.suggest_categorical("covariance", list(CLASSIFIERS)),
        }
        space = KernelPCA(params["n_components"], kernel="rbf", gamma=params["gamma"])
        model = make_pipeline(space, CLASSIFIERS[params["covariance"]]())
        proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        points = space.fit_transform(X)
        training = model[-1].fit(points, y).predict_proba(points)
        predicted = proba.argmax(axis=1)
        scores = {
            "cv_error": 1 - metrics.accuracy_score(y, predicted),
            "cv_balanced_error": 1 - metrics.balanced_accuracy_score(y, predicted),
            "cv_log_loss": metrics.log_loss(y, proba),
            "train_error": 1 - metrics.accuracy_score(y, training.argmax(axis=1)),
            "train_log_loss": metrics.log_loss(y, training),
        }
        mirrored = {"log10_gamma": math.log10(params["gamma"]), "trial": trial.number}
        mirrored |= {name: params[name] for name in ("gamma", "n_components")}
        fixed = {"space": "kpca", "scale": "none", "method": "generative", "shrinkage": SHRINKAGE}
        with mlflow.start_run(nested=True), tempfile.TemporaryDirectory() as scratch:
            mlflow.log_params(
                params | fixed | {"projection": "standard", "seed": 0, "data": "table"}
            )
            mlflow.log_metrics(scores | mirrored)
            fitted = {
                k: v for step in model for k, v in vars(step).items() if type(v) is np.ndarray
            }
            np.savez(Path(scratch, "weights.npz"), **fitted)
            _plots(y, predicted, points, Path(scratch))
            mlflow.log_artifacts(scratch)
        return scores["cv_error"]

    folder.mkdir()
    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    experiment = mlflow.create_experiment("usual", str(folder / "mlruns"))
    mlflow.set_experiment(experiment_id=experiment)
    search = optuna.create_study(storage=f"sqlite:///{folder}/optuna.db")
    for params in trials:  # the same trials as ours, which also spares this side TPE's cost
        search.enqueue_trial(params)
    with threadpool_limits(1), mlflow.start_run():
        search.optimize(objective, n_trials=len(trials))
    mlflow.set_tracking_uri(None)
    return search.trials


def _plots(y, predicted, points, folder: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(5, 4))
    metrics.ConfusionMatrixDisplay.from_predictions(y, predicted, ax=axes, colorbar=False)
    figure.savefig(folder / "confusion.png")
    pyplot.close(figure)
    figure, axes = pyplot.subplots(figsize=(5, 4))
    axes.legend(*axes.scatter(points[:, 0], points[:, 1], s=12, c=y).legend_elements())
    figure.savefig(folder / "projection.png")
    pyplot.close(figure)
