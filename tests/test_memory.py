"""The memory check sees the limits of batch systems and containers."""

import pytest

from bayesrank._support import memory as _memory

MB = 10**6


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def write(memberships, files):
        for name, text in {"own": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(_memory, "MEMBERSHIPS", tmp_path / "own")
        monkeypatch.setattr(_memory, "CGROUPS", tmp_path)

    return write


def test_a_limit_on_the_job_above_the_step_in_version_2(cgroups):
    files = {
        "slurm/job/memory.max": 90 * MB,
        "slurm/job/memory.current": 50 * MB,
        "slurm/job/memory.stat": f"anon {40 * MB}\nactive_file {4 * MB}\ninactive_file {6 * MB}",
        "slurm/job/step/memory.max": "max",
        "slurm/job/step/memory.current": 50 * MB,
    }
    cgroups("0::/slurm/job/step", files)
    assert _memory.available_bytes() == 50 * MB


@pytest.mark.parametrize("folder", ["memory/slurm/job", "memory"])  # a container sees only its own
def test_version_1(cgroups, folder):
    files = {
        f"{folder}/memory.limit_in_bytes": 90 * MB,
        f"{folder}/memory.usage_in_bytes": 50 * MB,
        f"{folder}/memory.stat": f"inactive_file 0\ntotal_inactive_file {5 * MB}",
    }
    cgroups("5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/", files)
    assert _memory.available_bytes() == 45 * MB


def test_no_limit(cgroups):
    cgroups("0::/", {})
    assert _memory.available_bytes() > 100 * MB
