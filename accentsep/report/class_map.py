"""The classes in a plane, each with an ellipse."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from scipy.spatial.distance import pdist, squareform
from sklearn.utils.extmath import randomized_svd

from accentsep.data import Dataset
from accentsep.report.canvas import WIDTH, class_style, literal, literals, new_figure
from accentsep.report.summary import Plot

MOST_POINTS = 1000
MOST_FITTED = 2000
MOST_DIRECTIONS = 40
ROWS_A_DIRECTION = 10
"""With fewer, discriminants would draw apart even classes that do not differ."""
MOST_NAMED = 30
COVERAGE = 0.68
AXES = ("discriminant 1", "discriminant 2")


def discriminant_plane(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(rows, 2): the directions that best part the class means, against the spread within classes.

    Two classes have one such direction, so the second is the widest that remains. Many columns
    are first cut to their leading principal components.
    """
    Z = X - X.mean(axis=0)
    fitted = np.random.default_rng(0).permutation(len(y))[:MOST_FITTED]
    directions = min(Z.shape[1], np.clip(len(y) // ROWS_A_DIRECTION, 2, MOST_DIRECTIONS))
    if directions < Z.shape[1]:
        Z = Z @ randomized_svd(Z[fitted], directions, n_iter=2, random_state=0)[2].T
        Z /= Z.std() or 1
    else:
        Z = _standardised(Z)
    codes = np.unique(y[fitted], return_inverse=True)[1]
    rows = Z[fitted]
    means = np.array([rows[codes == code].mean(axis=0) for code in range(codes.max() + 1)])
    within = rows - means[codes]
    variances, axes = np.linalg.eigh(within.T @ within / len(rows))
    whitening = axes / np.sqrt(np.maximum(variances, 0) + 0.01)
    between = (means - means.mean(axis=0)) @ whitening
    _, best = np.linalg.eigh(between.T @ between + 1e-9 * np.diag(variances))
    return Z @ (whitening @ best[:, ::-1][:, :2])


def _standardised(X: np.ndarray) -> np.ndarray:
    return X / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)


def class_map(data: Dataset) -> tuple[str, Plot]:
    """A sentence on what the axes are, and the map."""
    points, labels = data.X, [*data.features, "class"][:2]
    view = "Each point is a row, placed by its features."
    if len(data.features) > 2:
        points, labels = discriminant_plane(_standardised(data.X), data.y), [*AXES]
        view = (
            f"Each point is a row, placed by the two discriminants of {len(data.features):,} "
            "features that part these rows best. Classes that mix here may still differ in other "
            "directions; the overlaps above take those into account."
        )
    figure, drawn = scatter(points, data.y, data.classes, labels)
    return view, Plot(figure, drawn)


def _nearest(points: np.ndarray, y: np.ndarray, classes: tuple[str, ...]) -> str:
    means = np.array([points[y == code].mean(axis=0) for code in range(len(classes))])
    spread = (points - means[y]).std(axis=0)
    distances = squareform(pdist(means / np.where(spread, spread, 1)))
    np.fill_diagonal(distances, np.inf)
    a, b = (classes[at] for at in np.unravel_index(distances.argmin(), distances.shape))
    if len(means) == 2:
        return (
            f"The centres of '{a}' and '{b}' lie {distances.min():.1f} standard deviations apart."
        )
    alone = classes[distances.min(axis=1).argmax()]
    return f"Here '{a}' and '{b}' lie closest, and '{alone}' stands furthest from the others."


def scatter(
    points: np.ndarray, y: np.ndarray, classes: tuple[str, ...], labels: list[str]
) -> tuple[Figure, str]:
    """The figure, and sentences on what it shows. A single column is drawn against the class."""
    nearest = _nearest(points, y, classes)
    points = np.column_stack([points, y])[:, :2]
    names = literals(classes, 22)
    is_short = max(map(len, names)) <= 3
    columns = max(1, 54 // (max(map(len, names)) + 5))
    has_legend = not is_short and len(names) <= MOST_NAMED
    figure, axes = new_figure(size=(WIDTH, 3.9 + 0.2 * has_legend * -(-len(names) // columns)))
    is_shown = np.random.default_rng(0).permutation(len(y)) < MOST_POINTS
    angles = np.linspace(0, 2 * np.pi, 48)
    circle = np.sqrt(-2 * np.log(1 - COVERAGE)) * np.array([np.cos(angles), np.sin(angles)])
    handles = []
    for code, name in enumerate(names):
        own, style = points[y == code], class_style(code)
        dots = points[(y == code) & is_shown].T
        handles += axes.plot(*dots, ls="", ms=3.2, mew=0, alpha=0.6, in_layout=False, **style)
        if len(own) > 2 and len(names) <= 2 * MOST_NAMED:
            variances, directions = np.linalg.eigh(np.cov(own.T))
            outline = own.mean(axis=0) + ((directions * np.sqrt(variances.clip(0))) @ circle).T
            axes.add_patch(Polygon(outline, fill=False, color=style["color"], lw=1.3, zorder=3))
        if is_short and len(names) <= 2 * MOST_NAMED:
            box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": style["color"], "alpha": 0.9}
            axes.text(*own.mean(axis=0), name, ha="center", va="center", size=9, bbox=box, zorder=4)
    if has_legend:
        spacing = {"handletextpad": 0, "columnspacing": 0.5, "markerscale": 2, "fontsize": 9}
        figure.legend(
            handles, names, loc="outside upper center", ncols=columns, frameon=False, **spacing
        )
    axes.set(xlabel=literal(labels[0], 40), ylabel=literal(labels[1], 40))
    sample = f" A random {MOST_POINTS:,} rows are drawn." if len(y) > MOST_POINTS else ""
    return figure, f"{nearest} An ellipse holds about {COVERAGE:.0%} of its class.{sample}"
