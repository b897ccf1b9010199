"""What the verifier's tests share."""

import venv

import pytest


@pytest.fixture
def marked(workspace, monkeypatch):
    """Every process that the test starts can be found by `replays.processes`."""
    monkeypatch.setenv("STARTED_IN", str(workspace.root))


@pytest.fixture
def bare_python(tmp_path):
    venv.create(tmp_path / "bare")
    return tmp_path / "bare/bin/python"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, with the caches where they are by default."""
    folder = (tmp_path / "home").resolve()
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TORCH_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder
