"""The report in Chromium. Without one, these skip; `.ci/run` installs it."""

import shutil

import numpy as np
import pandas as pd
import pytest

from sklearn_ale import ale_report

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
MARKUP = '<b id="bold">$x$</b>{{ 1 }}"</td>'


@pytest.fixture(scope="module")
def report():
    X = pd.DataFrame(
        np.random.default_rng(0).uniform(-1, 1, (600, 3)), columns=["a", "b", MARKUP]
    )
    X["level"] = np.where(X["a"] > X["b"], MARKUP, "plain")

    def model(X):
        return (
            9 * X["a"] * (X["level"] == MARKUP) - 4.5 * X["a"] + 2 * X["b"] + X[MARKUP]
        )

    return ale_report(model, X, model(X), title=MARKUP)


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML as a file. Afterwards, nothing may have failed or been fetched."""
    trouble, path = [], tmp_path / "page.html"

    def open_page(content, **options):
        path.write_text(content, encoding="utf-8")
        page = browser.new_page(**options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on(
            "request",
            lambda own: (
                own.url == path.as_uri()
                or own.url.startswith("data:")
                or trouble.append(own.url)
            ),
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    assert not trouble


def names(page):
    return page.locator("tbody th").all_inner_texts()


def test_sorting_navigation_and_markup(report, visit):
    page = visit(report.html())
    assert (
        page.title() == MARKUP
        and MARKUP in names(page)
        and not page.locator("#bold").count()
    )
    assert page.evaluate(
        "[...document.images].every((image) => image.naturalWidth > 0)"
    )
    by_total = names(page)
    page.get_by_role("button", name="Total").click()
    assert names(page) == by_total[::-1]
    page.get_by_role("button", name="Own effect").click()
    ranking = report.decompositions["model"].importances
    assert by_total == ranking.index.tolist()
    assert names(page) == ranking["importance"].nlargest(4).index.tolist() != by_total
    page.locator("tbody").get_by_role("link", name="b", exact=True).click()
    assert 0 < page.locator(":target").bounding_box()["y"] < 100
    assert page.locator(":target h3").inner_text().endswith("b")


def test_it_reads_on_a_phone_without_javascript_and_prints(report, visit):
    page = visit(
        report.html(), java_script_enabled=False, viewport={"width": 360, "height": 700}
    )
    assert len(names(page)) == 4 and page.locator(".lead").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert (
        not page.locator("nav").is_visible() and page.locator("img").last.is_visible()
    )


def test_in_a_notebook_it_keeps_to_itself(report, visit):
    page = visit(f'<meta charset="utf-8"><h1>Notebook</h1>{report._repr_html_()}')
    assert (
        page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize")
        == "32px"
    )
    inner = page.frame_locator("iframe")
    inner.get_by_role("link", name="Method").click()
    assert inner.locator("#method:target").is_visible() and "#" not in page.url
