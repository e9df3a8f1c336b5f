"""The page in a real Chromium, wide and narrow."""

import shutil
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from gradwire.reporting import report
from report.samples import CLASSES, NOTE, TITLE, enlarge, summaries

FLAWS = """() => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  const flaws = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) flaws.push("the page scrolls sideways");
  for (const box of document.querySelectorAll("h1, h2, h3, p, td, th, figcaption"))
    if (box.scrollWidth > box.clientWidth + 1) flaws.push(`overflows: ${box.textContent}`);
  const depth = (a, b, start, end) => Math.min(a[end], b[end]) - Math.max(a[start], b[start]);
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect(), name = svg.closest("figure").dataset.name;
    const scale = frame.width / svg.viewBox.baseVal.width;
    if (6 * scale < 6.5) flaws.push(`${name}: too small to read`);
    const labels = [...svg.querySelectorAll("text")].map(t => [t.textContent, t.getBoundingClientRect()]);
    labels.forEach(([text, box], i) => {
      if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom)
        flaws.push(`${name}: ${text} is clipped`);
      for (const [other, that] of labels.slice(0, i))
        if (depth(box, that, "left", "right") > 0.5 && depth(box, that, "top", "bottom") > 0.5)
          flaws.push(`${name}: ${text} overlaps ${other}`);
    });
  }
  return flaws;
}"""  # noqa: E501


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then ask for nothing and complain of nothing."""
    page, heard, opened = browser.new_page(offline=True), [], []
    page.on("request", lambda request: heard.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, heard.append)

    def go(path):
        opened.append(path.as_uri())
        page.goto(opened[-1])
        return page

    yield go
    page.close()
    assert heard == opened


def assert_flawless(page):
    assert page.locator("svg").count() >= 8
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FLAWS) == []


def test_three_nodes_and_two_classes(comparison, visit):
    page = visit(comparison / "report.html")
    assert_flawless(page)
    page.add_style_tag(content="svg text { font-size: 20px }")  # the check can see a flaw
    assert {"clipped", "overlaps"} <= set(" ".join(page.evaluate(FLAWS)).split())


def test_a_run_with_faults(troubled, visit):
    assert_flawless(visit(troubled / "report.html"))


def test_a_campaign_with_23_classes(campaign, visit):
    assert_flawless(visit(campaign / "report.html"))


@pytest.mark.parametrize("name", ["compression", "poisoning", "privacy", "disclosure"])
def test_the_sections_on_one_question(questions, visit, name):
    assert_flawless(visit(questions / name / "report.html"))


@pytest.mark.parametrize("framework", ["splitfed", "gossip"])
def test_128_nodes_and_1000_rounds(campaign, copy, visit, framework):
    run = copy(summaries(campaign).query("framework == @framework").folder.iloc[0])
    path = report(enlarge(run, nodes=128, rounds=1000), files=False)
    assert_flawless(visit(path))
    assert path.stat().st_size < 2e6


def test_names_stay_text_and_links_lead_to_files(campaign, visit):
    page = visit(campaign / "report.html")
    assert page.title() == f"gradwire: {TITLE}"
    assert NOTE.replace("`", "") in page.inner_text("header")
    assert set(CLASSES) <= set(page.locator("td").all_text_contents())
    assert page.locator("script, img").count() == 0
    links = page.evaluate("[...document.links].map(link => link.href)")
    linked = {url2pathname(urlparse(link).path) for link in links}
    assert linked == {str(p) for p in [*campaign.glob("report/[!.]*"), *campaign.glob("*/*.html")]}


def test_a_framework_keeps_its_colour(campaign, comparison, visit):
    colours = """() => [
      ...[...document.querySelectorAll(".name")].map(
        name => [name.textContent, getComputedStyle(name.firstChild).backgroundColor]),
      ...[...document.querySelectorAll("[data-name*=' by '] text")].filter(
        text => text.getAttribute("text-anchor") == "start").map(
        text => [text.textContent, getComputedStyle(text.previousSibling).stroke]),
    ]"""
    pages = [
        campaign / "report.html",
        comparison / "report.html",
        comparison / "gossip/report.html",
    ]
    frameworks = set(summaries(comparison).framework)
    pairs = {(n, c) for page in pages for n, c in visit(page).evaluate(colours) if n in frameworks}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == 6
