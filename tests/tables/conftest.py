import pytest

from bayesrank.read.files import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes, and read them with the given options."""

    def save_and_read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return save_and_read


@pytest.fixture
def cells():
    """A frame as a dict of lists, with None for missing."""

    def as_lists(frame):
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return as_lists
