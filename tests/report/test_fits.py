import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from accentsep.report.canvas import class_style
from accentsep.report.fits import _Projection, confusion_plot, trial_plots
from accentsep.report.summary import Plot

CLASSES, AXES = ("a", "b", "c"), ("component 1", "component 2")


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def projection_plot(points, y, classes, title):
    """Drawn whole, without blitting."""
    scatter = _Projection(classes, title, AXES)
    scatter.update(points, y)
    return Plot(scatter.figure, title)


def trial(seed, notice=""):
    generator = np.random.default_rng(seed)
    counts, points = generator.integers(30, size=(3, 3)), generator.normal(size=(30, 2))
    return counts, points * 10**seed, np.arange(30) % 3, CLASSES, AXES, notice


@pytest.mark.parametrize("of_a_trial", [False, True])
def test_each_class_is_drawn_in_its_colour_where_its_rows_are(of_a_trial):
    points, y = np.array([[0.0, 0], [10, 0], [5, 3]]), np.arange(3)
    if of_a_trial:
        [png] = trial_plots(None, points, y, CLASSES, AXES, "").values()
    else:
        png = projection_plot(points, y, CLASSES, "title").png
    image = pixels(png)
    image = image[:, : int(0.88 * image.shape[1])]  # without the legend
    colours = [np.round(255 * np.array(to_rgb(class_style(code)["color"]))) for code in y]
    a, b, c = (np.argwhere((image == colour).all(axis=2)).mean(axis=0) for colour in colours)
    assert a[0] == pytest.approx(b[0], abs=2)
    assert c[1] == pytest.approx((a[1] + b[1]) / 2, abs=2)
    assert a[1] < b[1]
    assert c[0] < a[0] - 200


def test_a_trial_gets_the_figures_that_a_full_drawing_gives():
    counts, points, y, *_ = arguments = trial(1, "Synthesised data.")
    plots = {
        "projection.png": projection_plot(points, y, CLASSES, "The rows in this trial's space"),
        "confusion.png": confusion_plot(counts, CLASSES, "Held-out rows"),
    }
    files = trial_plots(*arguments)
    assert files.keys() == plots.keys()
    for name, plot in plots.items():
        plot.notice = "Synthesised data."
        assert np.abs(pixels(files[name]) - pixels(plot.png)).max() < 80  # the palette's rounding


def test_a_trial_keeps_nothing_of_the_one_before_or_of_other_threads():
    alone = [trial_plots(*trial(seed)) for seed in range(3)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: trial_plots(*trial(seed % 3)), range(24))) == alone * 8
    assert len({png for files in alone for png in files.values()}) == 6


@pytest.mark.parametrize("points", [np.zeros((60, 2)), np.full((60, 1), 1e12), np.eye(60) * 1e-30])
def test_degenerate_points_and_many_awkward_names_still_draw(points):
    classes, y = tuple(f"${index}_{{ 語" for index in range(30)), np.arange(60) % 30
    files = trial_plots(np.eye(30, dtype=int) * 12345, points, y, classes, AXES, "")
    assert all(pixels(png).std() > 10 for png in files.values())
