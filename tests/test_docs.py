"""The manual's examples run, its links resolve, and its reference is complete.

A page's Python blocks and `bayesrank ...` lines run in order, in one folder. Put the comment
`<!-- not run: why -->` on the line above a block to leave it out.
"""

import inspect
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from geweke import LIMIT, worst_z
from matplotlib import pyplot

import bayesrank
from bayesrank.cli import main
from bayesrank.cli._app import app
from bayesrank.families import FAMILIES
from bayesrank.measures import MEASURES
from bayesrank.priors import _REGISTRY
from bayesrank.study import kinds

ROOT = Path(__file__).parents[1]
FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {page.relative_to(ROOT).as_posix().removeprefix("docs/"): page for page in FILES}
EXTENDING = "contributing/extending.md"
BLOCK = re.compile(r"^(<!-- not run\b[^\n]*\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?(bayesrank (?!experiments\b).*)", re.MULTILINE)  # those take long


def read(name):
    return PAGES[name].read_text(encoding="utf-8")


def write_genotypes():
    """Stand-ins for the files that the page on genetics leaves to its reader."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"IID": [f"s{i}" for i in range(60)]})
    people.assign(height=rng.normal(size=60)).to_csv("traits.txt", sep=" ", index=False)
    people.assign(age=rng.normal(size=60)).to_csv("covariates.txt", sep=" ", index=False)
    counts = rng.integers(3, size=(60, 5)).astype(float)
    pytest.importorskip("bed_reader").to_bed("study.bed", counts, {"iid": people["IID"]})


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Gives the names that the page's examples defined."""
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")

    def run(page):
        text, names = read(page), {"__name__": "__main__"}
        if page == "genetics.md":
            write_genotypes()
        for block in BLOCK.finditer(text):
            not_run, language, code = block.groups()
            if not_run or language == "text":
                continue
            if language == "python":
                lines_above = "\n" * text.count("\n", 0, block.start(3))  # for tracebacks
                exec(compile(lines_above + code, PAGES[page], "exec"), names)
                continue
            for command in COMMAND.findall(code.replace("\\\n", " ")):
                monkeypatch.setattr(sys, "argv", shlex.split(command, comments=True))
                with pytest.raises(SystemExit) as stopped:
                    main()
                assert stopped.value.code == 0, command
        return names

    yield run
    pyplot.close("all")


@pytest.mark.filterwarnings("error::bayesrank.ConvergenceWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if page != EXTENDING])
def test_the_examples_run(page, run_page):
    run_page(page)


def test_the_example_prior_family_and_check_work_once_registered(run_page, monkeypatch):
    names = run_page(EXTENDING)
    monkeypatch.setitem(_REGISTRY, "student", names["Student"])
    monkeypatch.setitem(FAMILIES, "cloglog", names["Cloglog"]())
    monkeypatch.setattr("bayesrank.checks.CHECKS", [names["check"]])
    assert worst_z(names["Student"](), "cloglog") < LIMIT

    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    ranking = bayesrank.rank(
        X, X[:, 1] + rng.normal(size=80) > 0, prior="student", family="cloglog", rng=0
    )
    assert ranking.table.index[0] == "x1"
    assert f"There are only {ranking.fit.events:.0f} events." in ranking.warnings


def test_the_example_measure_works_once_registered(run_page, monkeypatch, tmp_path):
    monkeypatch.setitem(MEASURES, "spread", run_page(EXTENDING)["SPREAD"])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    ranking = bayesrank.rank(X, X @ [10, 30, 0] + rng.normal(size=2000), measure="spread", rng=0)
    np.testing.assert_allclose(ranking.table.importance, [30, 10, 0], rtol=0.05, atol=0.1)
    assert "of spread" in str(ranking)
    ranking.save(tmp_path / "saved")
    bayesrank.load(tmp_path / "saved").report(tmp_path / "report.html")
    assert "Share of spread" in (tmp_path / "report.html").read_text("utf-8")


def test_the_example_random_effect_works_once_registered(run_page, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    site, time = np.arange(600) // 50, rng.normal(size=600)
    y = rng.normal(size=12)[site] * time + rng.normal(size=600) / 4
    table = pd.DataFrame({"site": site, "time": time, "b": rng.normal(size=600), "y": y})
    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, run_page(EXTENDING)["find"]])
    bayesrank.rank(table, "y", cluster="site", adjust="time", rng=0).save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    assert np.std(ranking.predict(table) - y) < 0.3
    # Twelve sites with slopes of SD 1 give their mean an error near 0.3, and 600 rows one of 0.04.
    effect = ranking.effects().loc["time"]
    assert effect.high - effect.low > 0.6
    assert "has a random slope in time" in " ".join(ranking.notes)


def prose(name):
    return BLOCK.sub("", read(name))


def anchors(file):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", file.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_every_page_is_listed():
    listed = read("README.md") + read("contributing/README.md").replace("](", "](contributing/")
    assert [name for name in PAGES if f"{name})" not in listed] == []


def test_the_users_pages_are_short_and_each_opens_with_a_question():
    pages = [read(page.name) for page in ROOT.glob("docs/*.md")]
    assert all(page.partition("\n")[0].endswith("?") for page in pages)
    assert len("".join([*pages, read("README.md")]).split()) < 15_000


def test_every_kind_of_note_is_documented():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("src/**/*.py"))
    kinds = set(re.findall(r'\b(?:warning|Note|notes\.add|notes\.about)\(\s*"([a-z_]+)",', source))
    pages = read("contributing/format.md") + read("contributing/checks.md")
    assert "no_evidence" in kinds
    assert [kind for kind in kinds if f"`{kind}`" not in pages] == []


def missing_from_the_reference(names):
    code = " ".join(re.findall(r"`([^`\n]+)`", prose("reference.md")))
    return set(names) - set(re.findall(r"[\w+-]+", code))


def test_the_reference_has_every_public_name_and_argument():
    modules = bayesrank, bayesrank.priors, bayesrank.experiments
    public = [(name, getattr(module, name)) for module in modules for name in module.__all__]
    public += [item for item in vars(bayesrank.Ranking).items() if not item[0].startswith("_")]
    names = {*_REGISTRY, *FAMILIES, *bayesrank.experiments.METHODS}
    for name, value in public:
        names.add(name)
        is_made_by_users = inspect.isclass(value) and issubclass(
            value, bayesrank.priors.Prior | bayesrank.BayesianRankSelector
        )
        if inspect.isfunction(value) or is_made_by_users:
            names.update(inspect.signature(value).parameters)
    assert not missing_from_the_reference(names - {"self"})


def test_the_reference_has_every_command_and_flag():
    program = typer.main.get_command(app)
    options = [each for command in (program, *program.commands.values()) for each in command.params]
    flags = {f for each in options for f in (*each.opts, *each.secondary_opts) if f[0] == "-"}
    assert "--target" in flags
    assert not missing_from_the_reference([*program.commands, *flags])


@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_the_reference_has_every_table_column(family):
    X = np.random.default_rng(0).normal(size=(40, 2))
    quick = {"draws": 20, "chains": 1, "rng": 0}
    ranking = bayesrank.rank(X, np.arange(40) % 2, family=family, nonlinear=True, **quick)
    assert not missing_from_the_reference(ranking.table.columns)
