"""Install as users do, outside the checkout. These tests need a package index."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import BAD_TIMER, REPOSITORY, SET_UP, STOP_ROW, TIMER, notebook

PACKAGES = {"xlalint": "xlalint", "rules": "xlalint_rules"}
FILES = ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml")
ONE_FOR_EACH_RUNTIME = [
    str(REPOSITORY / "fixtures" / name)
    for name in (
        *("jax/warm_ups.py", "jax/torchax_tensors.py", "mlx/evals.py", "cuda/waits.py"),
        *("cuda/mps_with_another_wait.py", "cuda/torch_tpu_device.py"),
    )
]
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")


def run(*argv, cwd=None, status=0, **variables):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    done = subprocess.run(argv, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def commit_all(folder):
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*GIT, *command, cwd=folder)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted work is tested."""
    root = tmp_path_factory.mktemp("repository")
    for name in PACKAGES:
        shutil.copytree(
            REPOSITORY / name, root / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in FILES:
        shutil.copy(REPOSITORY / name, root)
    commit_all(root)
    return root


@pytest.fixture
def finding(workspace):
    """The line that the checkout's own command prints for `a.py`."""
    workspace.write("a.py", BAD_TIMER)
    line = workspace.run("--output-format", "concise", "--quiet", "--no-cache").out
    assert line.startswith(f"a.py:{STOP_ROW}:") and "XLA101" in line
    return line


def check_installed(requirement, folder, finding):
    run(sys.executable, "-m", "venv", folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    run(scripts / "python", "-m", "pip", "install", requirement, "flake8")
    assert run(scripts / "xlalint", "--output-format=concise", "-q", "a.py", status=1) == finding
    assert run(scripts / "flake8", "a.py", status=1) == finding
    run(scripts / "xlalint", "--server", status=2)  # without its extra
    arguments = ("--isolated", "--no-cache", "--output-format=json", *ONE_FOR_EACH_RUNTIME)
    found = run(scripts / "xlalint", *arguments, status=1)
    assert found == run(sys.executable, "-m", "xlalint", *arguments, status=1)
    assert {one["filename"] for one in json.loads(found)} == {*ONE_FOR_EACH_RUNTIME}


def test_wheel(repository, tmp_path, finding):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    expected = {
        f"{package}/{path.relative_to(repository / name).as_posix()}"
        for name, package in PACKAGES.items()
        for path in (repository / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    check_installed(wheel, tmp_path / "venv", finding)


def test_git_url(repository, tmp_path, finding):
    check_installed(f"git+{repository.as_uri()}", tmp_path / "venv", finding)


def test_pre_commit_hooks(repository, workspace, tmp_path, finding):
    workspace.write("b.ipynb", notebook(SET_UP, TIMER))
    workspace.write("old/c.py", BAD_TIMER)
    workspace.write("xlalint.toml", 'extend-exclude = ["old"]')
    commit_all(workspace.root)
    out = run(
        *(sys.executable, "-m", "pre_commit", "try-repo", repository, "--all-files"),
        status=1,
        PRE_COMMIT_HOME=str(tmp_path / "home"),
    )
    assert f"--> {finding.partition(': ')[0]}" in out and "b.ipynb:cell 2:3" in out
    assert "old/c.py" not in out and "Fixed 2 findings." in out
    assert run("git", "status", "--short") == " M a.py\n M b.ipynb\n"
