import gc
import os
from pathlib import Path

import pytest

from bayesrank.samplers import sizes

# Folders and files that take over ten seconds, mostly in sampling, compiling or a browser.
SLOW = (
    "api/test_adaptive_prior.py",
    "api/test_awkward_tables.py",
    "api/test_cluster.py",
    "api/test_designs.py",
    "api/test_findings.py",
    "api/test_rank_model.py",
    "api/test_robust_intervals.py",
    "api/test_study_designs_against_r.py",
    "api/test_summary.py",
    "api/test_survival_and_surveys.py",
    "checks/",
    "design/test_contract.py",
    "experiments/",
    "families/test_scale",
    "families/test_study_families.py",
    "features/test_awkward_columns.py",
    "features/test_groups.py",
    "features/test_row_order.py",
    "features/test_suspect_values.py",
    "ranking/test_joint.py",
    "results/test_first_screen.py",
    "results/test_plots.py",
    "results/test_report.py",
    "results/test_storage.py",
    "samplers/",
    "study/test_dependence",
    "terms/",
    "test_compile.py",
    "test_docs.py",
    "test_host_program.py",
)


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(SLOW):
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the libraries and tests


@pytest.fixture
def blank_pictures(monkeypatch):
    """Plots are built but not rendered, which is most of a report's time."""

    def save_blank(_, stream, **options):
        stream.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="400"/>')

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_blank)


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("BAYESRANK_DATA")
    if not folder:
        pytest.skip("BAYESRANK_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(params=["collapsed", "general"])
def each_sampler(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(sizes, "MOST_COLLAPSED_ROWS", 0)
