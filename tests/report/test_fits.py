import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from accentsep.report.canvas import class_style
from accentsep.report.fits import confusion_plot, projection_plot


def pixels(plot):
    return np.asarray(Image.open(io.BytesIO(plot.png)).convert("RGB")).astype(int)


def test_each_class_is_drawn_in_its_colour_where_its_rows_are():
    points, y = np.array([[0.0, 0], [10, 0], [5, 3]]), np.arange(3)
    image = pixels(projection_plot(points, y, ("a", "b", "c"), "title", ""))
    image = image[:, : int(0.88 * image.shape[1])]  # without the legend
    colours = [np.round(255 * np.array(to_rgb(class_style(code)["color"]))) for code in y]
    a, b, c = (np.argwhere((image == colour).all(axis=2)).mean(axis=0) for colour in colours)
    assert a[0] == pytest.approx(b[0], abs=2)
    assert c[1] == pytest.approx((a[1] + b[1]) / 2, abs=2)
    assert a[1] < b[1]
    assert c[0] < a[0] - 200


def test_a_plot_keeps_nothing_of_the_one_before():
    first, second = np.array([[5, 0], [1, 9]]), np.array([[0, 7], [3, 3]])
    plots = [confusion_plot(counts, ("a", "b"), "t", "").png for counts in (first, second, first)]
    assert plots[0] == plots[2] != plots[1]


@pytest.mark.parametrize("points", [np.zeros((60, 2)), np.full((60, 1), 1e12), np.eye(60) * 1e-30])
def test_degenerate_points_and_many_awkward_names_still_draw(points):
    classes = tuple(f"${index}_{{ 語" for index in range(30))
    plot = projection_plot(points, np.arange(60) % 30, classes, "t", "")
    assert pixels(plot).std() > 10
