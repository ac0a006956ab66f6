"""One analysis of synthesised vowels, read as its owner would: in a browser and in its files."""

import base64
import re
import shutil
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import accentsep
from accentsep.api import option_types
from accentsep.commands.analyze import _naming_command
from accentsep.models.families.discriminant import LDA
from accentsep.report.analyze import html
from accentsep.search import nested
from tests.commands.test_ui import QUIET
from tests.support import blobs

CLASSES = ["iː", "ɪ", "Northern Irish English", "Northern Welsh English", "50% & $x_1$"]  # noqa: RUF001
LAPTOP, PHONE = (1366, 768), (390, 844)


@pytest.fixture(scope="module")
def result(tmp_path_factory, empty_database):
    place = tmp_path_factory.mktemp("report")
    shutil.copy(empty_database, place)
    frame = blobs(CLASSES, rows=12, spread=1.5).assign(speaker=[f"s{n % 4}" for n in range(60)])
    frame["Jitter(Abs)"] = 1e-5 * frame.pop("z")
    with chdir(place), pytest.MonkeyPatch.context() as patch:
        patch.setattr(nested, "families", lambda: {"lda": LDA})
        frame.to_csv("vowels.csv", index=False)
        return accentsep.run_analyze(data="vowels.csv", n_trials=2, workers=1)


@pytest.fixture(scope="module")
def page(result):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.goto(Path(result.report).as_uri())
        yield page


def drawing(image):
    return ElementTree.fromstring(base64.b64decode(image.get_attribute("src").partition(",")[2]))


@pytest.mark.parametrize(("width", "height"), [LAPTOP, PHONE])
def test_the_first_screen_has_the_whole_answer_and_the_held_out_confusions(
    result, page, width, height
):
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("scrollTo(0, 0)")
    sentences, figure = page.locator("#answer p"), page.locator("#answer img")
    assert sentences.all_inner_texts() == result.answer
    for part in (*sentences.all(), figure):
        box = part.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= width
        assert box["y"] + box["height"] <= height
    assert figure.get_attribute("alt").startswith("Unseen speakers")
    assert figure.get_attribute("src") == page.locator("img").first.get_attribute("src")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_figure_fits_a_phone_and_can_be_read_there(page):
    page.set_viewport_size(dict(zip(("width", "height"), PHONE, strict=True)))
    for image in page.locator("img").all():
        svg, shown = drawing(image), image.bounding_box()["width"]
        styles = " ".join(text.get("style") for text in svg.findall(".//{*}text"))
        smallest = min(map(float, re.findall(r"([\d.]+)px", styles)))
        assert smallest * shown / float(svg.get("viewBox").split()[2]) >= 9
        assert shown <= PHONE[0]
        assert image.evaluate("image => image.naturalWidth") > 0


def test_the_contents_lead_to_every_section(result, page):
    page.set_viewport_size(dict(zip(("width", "height"), LAPTOP, strict=True)))
    assert page.locator("#next li").all_inner_texts() == result.next_steps
    targets = [link.get_attribute("href") for link in page.locator("nav a").all()]
    assert sorted(targets) == sorted(f"#{name}" for name in result.sections)
    page.get_by_role("link", name="A map of the classes").click()
    assert page.locator("#classes").bounding_box()["y"] == pytest.approx(0, abs=40)
    names = [text.text for text in drawing(page.locator("#classes img")).findall(".//{*}text")]
    assert len({name for name in names if name.startswith("Northern")}) == 2
    assert {CLASSES[0], CLASSES[1], CLASSES[4]} <= set(names)


@pytest.mark.parametrize("term", ["gamma", "certificate", "overlap", "Brier score", "perceptron"])
def test_a_term_is_explained_once_and_straight_after_its_first_use(page, term):
    blocks = page.locator("p, figcaption").filter(visible=True).all_inner_texts()
    uses = [at for at, text in enumerate(blocks) if term.lower() in text.lower()]
    assert [at for at in uses if f"{term[0].upper()}{term[1:]}: " in blocks[at]] == [uses[0] + 1]


def test_the_answer_is_short_and_is_what_the_terminal_and_a_notebook_show(result):
    accuracy = result.scores["groups"]["accentsep"]["accuracy"]
    text = " ".join(result.answer)
    assert len(text.split()) <= 90
    assert f"{accuracy:.0%} of rows from new speakers" in text
    assert all(part in text for part in ("class gets 20%", "confuses", "carr"))
    assert result.findings[: len(result.answer) + 1] == [*result.answer, f"Report: {result.report}"]
    assert result.answer[0] in result._repr_html_()
    assert result._repr_html_().count("<img") == 1


def test_advice_names_only_options_that_its_command_has(result):
    stored = [
        _naming_command("More were not tried; --max-components raises the limit.", "kpca"),
        _naming_command("It spreads widely; --scale standard helps, as does --group.", "describe"),
    ]
    assert stored == [
        "More were not tried; accentsep separability --max-components raises the limit.",
        "It spreads widely; accentsep gaussian --scale standard helps, as does --group.",
    ]
    findings = [sentence for section in result.sections.values() for sentence in section.findings]
    advised = re.findall(
        r"(?:accentsep (\w+) )?(--[a-z-]+)", " ".join(findings + result.next_steps)
    )
    assert advised
    for command, flag in advised:
        options = option_types(getattr(accentsep, f"run_{command or 'analyze'}"))
        assert flag[2:].replace("-", "_") in options


def test_figures_and_tables_are_saved_for_papers(result):
    folder, page = Path(result.files), Path(result.report).read_text(encoding="utf-8")
    figures, tables = [*folder.glob("*.svg")], [*folder.glob("*.csv")]
    assert len(figures) == page.count("<img")
    assert len(tables) == page.count("<table")
    for figure in figures:
        pdf = figure.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
        assert f"<code>{figure.stem}</code>" in page
    assert all(r"\begin{tabular}" in each.with_suffix(".tex").read_text("utf-8") for each in tables)
    assert r"50\% \& \$x\_1\$ & 12" in (folder / "describe-classes.tex").read_text("utf-8")
    assert re.search(
        r"Jitter\(Abs\) & \S+e-0", (folder / "describe-features.tex").read_text("utf-8")
    )
    overlap = pd.read_csv(folder / "evaluate-overlap.csv")
    assert len(overlap) == 10
    assert overlap["Overlap"].is_monotonic_decreasing


def test_the_page_has_no_link_where_none_would_work(result):
    assert "href" not in result.summary.files["report.html"].decode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(result, "links", {})
        assert set(re.findall(r'href="(.)', html(result))) == {"#"}
