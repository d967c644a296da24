import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

SCENE = 'duration = 0.05\nbody = [{ name = "ball", shape = "sphere", radius = 0.1 }]'


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process alone")
@pytest.mark.usefixtures("interruptible")
def test_it_serves_on_loopback_until_ctrl_c(torsor):
    command = [sys.executable, "-m", "torsor", "view", "robot.urdf", "--port", "0", "--joint", "j=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = re.fullmatch(
                r"Serving robot.urdf at (http://127.0.0.1:\d+/) until Ctrl-C\n", process.stdout.readline()
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(line[1]) as response:
                assert response.status == 200
            process.send_signal(signal.SIGINT)
            assert (*process.communicate(timeout=30), process.returncode) == ("", "", 0)
        finally:
            process.kill()


def test_a_scene_its_recording_and_simulate_give_one_page(torsor):
    Path("drop.toml").write_text(SCENE)
    assert torsor("simulate drop.toml --out run.npz").status == 0
    Path("unnamed").write_bytes(Path("run.npz").read_bytes())
    sizes = []
    for line in ("simulate drop.toml", "view drop.toml", "view run.npz", "view unnamed"):
        assert torsor(f"{line} --out run.html")[::2] == (0, "wrote run.html\n")
        sizes.append(Path("run.html").stat().st_size)
    assert max(sizes) - min(sizes) < 200  # a file holds its meshes in single precision


def test_a_saved_page_is_opened_on_request(torsor, monkeypatch):
    opened = []
    monkeypatch.setattr("typer.launch", opened.append)
    Path("drop.toml").write_text(SCENE)
    assert torsor("view drop.toml --out run.html --open").status == 0
    assert opened == [Path("run.html").resolve().as_uri()]


def test_the_demo_ends_by_naming_its_page(torsor):
    result = torsor("demo bouncing_balls --out run.html")
    assert result.out.endswith(f"{Path('run.html').resolve().as_uri()}\n")
    assert Path("run.html").read_text("utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("view missing.urdf --port 0", "cannot read missing.urdf"),
        ("view robot.urdf --port -1", "port must be a whole number"),
        ("view robot.urdf --port 0 --joint k=1", "unknown joint 'k'"),
        ("view robot.urdf --duration 1", "--duration is for a scene"),
        ("view robot.urdf --out a.html", "use torsor simulate"),
        ("view drop.toml --out a.npz", "must end in .html"),
        ("view drop.toml --port 0 --floating", "--floating is for a URDF"),
        ("view broken.npz --port 0", "broken.npz is damaged"),
        ("simulate broken.npz", "torsor view plays it"),
    ],
)
def test_bad_input(torsor, line, message):
    Path("drop.toml").write_text(SCENE)
    Path("broken.npz").write_bytes(b"PK\3\4")
    result = torsor(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
