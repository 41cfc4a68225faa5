import os
from pathlib import Path

import pytest

from bayesrank.samplers import schedule


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("BAYESRANK_DATA")
    if not folder:
        pytest.skip("BAYESRANK_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(params=["collapsed", "general"])
def each_sampler(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(schedule, "MOST_COLLAPSED_ROWS", 0)
