import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank.draws import recorder
from bayesrank.results.report import finding, methods, tables

ODD_NAMES = [
    "<script>alert(1)</script>",
    "</script>",
    "$x_1$",
    "[bold]",
    "=1+1",
    "_leading",
    "<!--",
]
QUICK = {"prior": "ridge", "rng": 7, "n_jobs": 1, "draws": 400}


def from_means(means, count=2000):
    draws = np.random.default_rng(0).normal(means, 1, (count, len(means)))
    return np.abs(draws), bayesrank.rank_draws(draws)


def words(ranking):
    found = finding.describe(ranking._contents)
    return found.headline, " ".join(line for lines in found.sections.values() for line in lines)


def test_clear_leaders_are_named_with_their_probability():
    sizes, ranking = from_means([5.5, 5, 0, 0, 0, 0])
    headline, text = words(ranking)
    assert headline == "“x0” and “x1” clearly lead."
    together = np.mean(sizes[:, :2].min(axis=1) > sizes[:, 2:].max(axis=1))
    assert (
        f"first 2 places, in some order, with probability {finding.as_probability(together)}."
        in text
    )
    assert f"“x0” outranks “x1” with probability {np.mean(sizes[:, 0] > sizes[:, 1]):.0%}" in text
    assert "whether any feature matters at all was not checked" in text


def test_a_large_leading_tier_is_found():
    assert words(from_means([9] * 14 + [0] * 20)[1])[0] == "A group of 14 features clearly leads."


def test_a_diffuse_posterior_has_no_leader():
    _, ranking = from_means(np.linspace(1.5, 0, 60))
    headline, text = words(ranking)
    assert headline.startswith("No feature clearly leads.")
    assert f"most important feature, take the first {len(ranking.top_set(1))} features" in text


def test_near_the_top_is_the_shortest_top_that_holds():
    _, ranking = from_means([4] + [0] * 59)
    headline, text = words(ranking)
    assert headline == "“x0” is reliably near the top."
    k = int(re.search(r"“x0” is in the top (\d+) of 60", text)[1])
    assert ranking.prob_top(k - 1)["x0"] < 0.95 <= ranking.prob_top(k)["x0"]


def test_a_place_that_most_draws_contradict_is_explained():
    draws = np.random.default_rng(0).normal([0, 1], [1.2, 0.01], (2000, 2))
    assert "listed above one that usually outranks it" in words(bayesrank.rank_draws(draws))[1]
    assert "listed above" not in words(from_means([3, 2])[1])[1]


def test_luck_names_no_favourite():
    assert "ranking first" in words(from_means([0] * 5)[1])[1]
    assert "ranking first" not in words(from_means([0] * 200)[1])[1]


def test_nothing_leads_without_evidence_or_draws():
    _, ranking = from_means([9, 0, 0])
    assert "clearly leads" in words(ranking)[0]
    facts = replace(ranking._contents.facts, converged=False)
    ranking._contents = replace(ranking._contents, facts=facts)
    assert words(ranking)[0].startswith("Provisional")
    ranking._contents = replace(ranking._contents, facts=replace(facts, evidence=False))
    headline, text = words(ranking)
    assert "may be chance" in headline
    assert "x0" not in headline + text
    assert "Tier" not in [column.title for column in tables.features(ranking._contents).columns]
    assert words(from_means([9, 0, 0], 1)[1])[0] == "With 1 draw, no order can be relied on."
    assert "only feature" in words(from_means([9])[1])[0]


def test_near_copies_and_leaks_are_in_the_finding():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(100, 4)), columns=["a", "twin", "c", "d"])
    X["twin"] = X.a + 0.01 * X.twin
    copied = bayesrank.rank(X, X.a + rng.normal(size=100), **QUICK)
    assert re.search("“(a” and “twin|twin” and “a)” are near-copies", words(copied)[1])
    leaky = bayesrank.rank(X, X.c + 0.01 * rng.normal(size=100), **QUICK)
    assert "copy of the target: 'c'" in finding.describe(leaky._contents).warnings[0]


@pytest.fixture(scope="module")
def odd():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(200, 8)), columns=[*ODD_NAMES, "bell\x07\u202e"])
    frame["<i>sex"] = rng.choice(["<b>female", "<b>male"], 200)
    frame["site"] = rng.choice(["<u>a", "<u>b", "<u>c"], 200)
    frame["<img src=constant>"], frame["<em>age"] = 1.0, rng.normal(size=200)
    y = frame.iloc[:, :3] @ np.array([2000, -30, 9]) / 100 + 5 * (frame.site == "<u>c")
    frame["</title><b>y"] = y + 8 * rng.normal(size=200)
    return bayesrank.rank(frame, "</title><b>y", adjust=["<em>age"], **QUICK)


def test_methods_give_the_settings(odd):
    text = methods.paragraph(odd._contents)
    settings = ["200 rows", "ridge prior", "seed 7", "400 draws", "95%", "adjusted for “<em>age”"]
    assert all(part in text for part in [*settings, f"bayesrank {bayesrank.__version__}"])


def test_coefficients_name_their_levels(odd):
    table = tables.features(odd._contents)
    cells = {column.title: column.cells for column in table.columns}
    assert cells["Term"][cells["Feature"].index("<i>sex")] == "<b>male vs <b>female"
    rows = tables.terms(odd._contents).rows
    assert [row[1] for row in rows] == ["site[<u>b]", "site[<u>c]"]
    mean = odd.coef_draws[..., odd.coef_names.index("site[<u>c]")].mean()
    assert float(rows[1][2]) == pytest.approx(mean, abs=0.01)


def show(page, ranking, folder):
    ranking.report(folder / "report.html")
    page.goto((folder / "report.html").as_uri())


def names(page):
    return page.locator("#features td:nth-child(2)").all_text_contents()


def test_the_page_keeps_names_as_text_and_sorts_and_searches(page, odd, tmp_path):
    show(page, odd, tmp_path)
    assert page.title() == "Feature ranking for </title><b>y"
    assert page.locator("b, i, u, em, main script, img:not(figure img)").count() == 0
    assert {*ODD_NAMES, "bell\\x07\\u202e"} < set(names(page))
    assert "<img src=constant>" in page.inner_text("#notes")
    assert page.inner_text("#headline") == "“<script>alert(1)</script>” clearly leads."
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5

    coefs = odd.table["coef"].rename({"bell\x07\u202e": "bell\\x07\\u202e"})
    for ascending in (True, False):  # blanks come last either way
        page.get_by_role("button", name="Coefficient").click()
        assert names(page) == list(coefs.sort_values(ascending=ascending).index)
    page.fill("#search", "/SCRIPT")
    assert names(page) == ODD_NAMES[:2]
    page.fill("#search", "absent")
    assert names(page) == []


def test_a_long_list_in_bounded_memory(page, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "EXACT_CELLS", 10)
    monkeypatch.setattr(recorder, "TRACKED_CELLS", 10)
    monkeypatch.setattr(tables, "MOST_FEATURES", 1500)
    _, ranking = from_means(np.linspace(5, 0, 2000), 120)
    assert ranking._contents.draws.tail is not None
    show(page, ranking, tmp_path)
    assert "first 1,500 of 2,000 features" in page.inner_text("#left-out")
    assert names(page) == list(ranking.table.index[:50])
    page.click("#more")
    assert names(page) == list(ranking.table.index[:200])
    page.get_by_role("button", name="Rank", exact=True).click()
    assert names(page)[0] == ranking.table.index[1499]
    page.fill("#search", ranking.table.index[1200])
    assert ranking.table.index[1200] in names(page)


def test_the_notebook_table_keeps_names_and_notes_as_text(page, odd):
    page.set_content(odd._repr_html_())
    assert page.locator("b, i, u, em, script, img").count() == 0
    assert set(ODD_NAMES) < set(page.locator("td").all_text_contents())
    assert page.locator("li").all_text_contents() == odd.notes
    assert "$x_1$" not in odd._repr_html_()  # or a notebook would typeset it


def test_the_page_names_references_and_suits_a_phone(page, odd, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    show(page, odd, tmp_path)
    assert "“<u>a” for “site”" in page.inner_text("#references")
    assert "“<b>female” for “<i>sex”" in page.inner_text("#references")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert min(page.evaluate("[...document.images].map(i => i.width / i.naturalWidth)")) > 0.8
    page.evaluate("document.getElementById('features').parentNode.scrollLeft = 9999")
    assert page.locator("#features td:nth-child(1)").first.bounding_box()["x"] < 0
    assert page.locator("#features td:nth-child(2)").first.bounding_box()["x"] >= 0


def test_a_phone_shows_the_members_of_a_signal(page, tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:, 1] = X[:, 0]
    page.set_viewport_size({"width": 390, "height": 800})
    show(page, bayesrank.rank(X, 3 * X[:, 0] + X[:, 2] ** 3, rng=0), tmp_path)
    members = page.locator("#signals td.text").first
    assert {"“x0”", "“x1”"} < set(members.inner_text().split())
    assert members.bounding_box()["x"] + members.bounding_box()["width"] <= 390


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_a_printed_table_repeats_its_headings(page, tmp_path):
    show(page, from_means(np.linspace(5, 0, 150), 120)[1], tmp_path)
    page.pdf(path=tmp_path / "report.pdf")
    text = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    sheets = [each for each in text.split("\f") if re.search(r"(?m)^ *\d+ +x\d+ +\d+–", each)]
    assert len(sheets) > 2
    assert all(re.search(r"Rank.*Feature", sheet) for sheet in sheets)
    assert "Showing 150 of 150" in text
