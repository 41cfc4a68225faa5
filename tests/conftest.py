import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("BAYESRANK_DATA")
    if not folder:
        pytest.skip("BAYESRANK_DATA does not name the folder of public data sets")
    return Path(folder)
