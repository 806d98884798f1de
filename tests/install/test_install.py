"""The main job from a fresh clone, a wheel and a git URL. These test what is committed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.main_job import check_main_job
from tests.support.server import Server

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


async def test_make_run_in_a_fresh_clone_with_no_model_yet(clone, tmp_path):
    command = ["make", "run", "ARGS=--port 0"]
    settings = {"MEMSYS_MODEL_DIR": tmp_path / "models", "MAKEFLAGS": "", "MAKELEVEL": ""}
    await check_main_job(Server(tmp_path / "home", command, settings, cwd=clone))
    assert list((tmp_path / "models").rglob("model.onnx"))
    assert run("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.xdist_group("pip")
async def test_installed_outside_the_checkout_from_git_and_from_a_wheel(clone, tmp_path):
    """With the newest dependencies that the package allows. The second install reuses them."""
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    for source, requirement in (("git", f"git+{clone.as_uri()}"), ("wheel", wheel)):
        run(programs / "pip", "install", "--no-compile", requirement)
        shutil.rmtree(clone, ignore_errors=True)
        command = [programs / "memsys", "serve", "--port", "0"]
        await check_main_job(Server(tmp_path / source, command, cwd=tmp_path))
        bundled = "from memsys.assets import asset; print(*asset('crds').glob('*.yaml'))"
        assert "memorysystem" in run(programs / "python", "-c", bundled, cwd=tmp_path)
        plugin = "from memsys.assets import asset; print(asset('hooks/plugin/hook.py'))"
        script = run(programs / "python", "-c", plugin, cwd=tmp_path).strip()
        for hook in ([programs / "memsys-hook"], [programs / "python", "-IS", script]):
            unconnected = {"MEMSYS_HOME": str(tmp_path / "empty")}
            assert "needs a token" in run(
                *hook, input='{"hook_event_name": "Ping"}', env=unconnected
            )
        run(programs / "pip", "uninstall", "--yes", "memsys")
        assert not (programs / "memsys").exists()
