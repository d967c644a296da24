"""The manual's snippets run, and its links, paths and make targets exist.

A page's blocks run in order, in one namespace and one folder, which starts with the files that the manual calls yours.
"""

import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import typer

import torsor as ts
from tests.support.c_code import compile_c
from tests.support.urdf_text import inertial, link, robot
from torsor.cli import app, main
from torsor.formats.trajectory import read_trajectory

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
XACRO = """<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="gripper" default="false"/>
  <xacro:include filename="arm.urdf"/>
</robot>"""


def blocks(page: Path) -> Iterator[tuple[str, str, int]]:
    """The language, the code, and how many lines precede it."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        yield block[1], block[2], text.count("\n", 0, block.start(2))


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text("utf-8"))


def write_logs() -> None:
    arm, time = ts.examples.load("arm"), np.arange(1000) / 100
    q = 0.8 * np.sin(time[:, None] * [1.1, 1.7, 2.3, 2.9, 3.7, 4.3])
    tau = ts.size_motors(arm, time, q).tau + 0.01 * np.random.default_rng(0).normal(size=q.shape)
    header = ",".join(["time", *arm.joint_names, *(f"{joint}.tau" for joint in arm.joint_names)])
    np.savetxt("log.csv", np.column_stack([time, q, tau]), delimiter=",", header=header, comments="")
    shutil.copy("log.csv", "move.csv")


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ts.Viewer, "wait", lambda viewer: None)  # as if Ctrl-C came at once
    monkeypatch.setattr(typer, "launch", lambda url: None)
    shutil.copytree(ROOT / "src/torsor/examples", "src/torsor/examples")
    for name in ts.examples.names():
        shutil.copy(ts.examples.path(name), f"{name}.urdf")
    Path("arm.urdf.xacro").write_text(XACRO)
    Path("drop.toml").write_text(next(code for kind, code, _ in blocks(ROOT / "docs/scenes.md") if kind == "toml"))
    Path("hop.xml").write_text(next(code for kind, code, _ in blocks(ROOT / "docs/mjcf.md") if kind == "xml"))
    write_logs()


def run_commands(code: str) -> None:
    """Only torsor's: make, pip and cc lines have tests of their own, or are what runs the tests."""
    for line in code.splitlines():
        if line.startswith("torsor "):
            with pytest.raises(SystemExit) as end:
                main(shlex.split(line, comments=True)[1:])
            assert end.value.code == 0, line


def load_scene(code: str) -> None:
    Path("snippet.toml").write_text(code)
    scene = ts.load_scene("snippet.toml")
    assert len(scene.body) + len(scene.robot) == code.count("[[body]]") + code.count("[[robot]]")


def load_xml(code: str) -> None:
    """An MJCF file, or a joint of a URDF."""
    if code.startswith("<mujoco>"):
        Path("snippet.xml").write_text(code)
        assert ts.load("snippet.xml").nv > 0
        return
    links = [link(name, inertial(1)) for name in re.findall(r'link="(\w+)"', code)]
    Path("snippet.urdf").write_text(robot(*links, code))
    assert ts.load("snippet.urdf").nv == 1


def load_trajectory(code: str) -> None:
    Path("snippet.csv").write_text(code)
    assert len(read_trajectory("snippet.csv", ts.examples.load("double_pendulum")).time) == code.count("\n") - 1


def compile_against_export(code: str) -> None:
    Path("snippet.c").write_text(code)
    compile_c("-I", "c", "-c", "snippet.c")


def provoke_messages(code: str) -> None:
    """The messages that the page on scenes quotes."""
    scene, messages = Path("drop.toml").read_text(), []
    for right, wrong in (("restitution", "restitusion"), ("radius = 0.1", "size = [1, 1, 1]")):
        Path("drop.toml").write_text(scene.replace(right, wrong))
        with pytest.raises(ts.TorsorError) as error:
            ts.load_scene("drop.toml")
        messages.append(str(error.value))
    Path("drop.toml").write_text(scene)
    assert messages == code.splitlines()


RUNNERS = {
    "py": lambda code: compile(code, "a snippet that needs a GPU", "exec"),
    "sh": run_commands,
    "toml": load_scene,
    "xml": load_xml,
    "csv": load_trajectory,
    "c": compile_against_export,
    "text": provoke_messages,
}


@pytest.mark.usefixtures("own_files")
@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
def test_snippets_run(page):
    namespace = {"__name__": "__main__"}
    for kind, code, lines_before in blocks(page):
        if kind == "python":
            exec(compile("\n" * lines_before + code, page, "exec"), namespace)
        else:
            assert kind in RUNNERS, f"nothing runs the block at line {lines_before}"
            RUNNERS[kind](code)


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.+)$", prose(page), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_a_page_points_to_exists(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for path in re.findall(r"[`=](\w+/[\w/]+\.py)`", prose(page)):
        assert any(ROOT.glob(path)) or any(ROOT.glob(f"src/torsor/**/{path}")), path
    for target in re.findall(r"(?:^|`)make ([\w-]+)", page.read_text("utf-8"), flags=re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text(), target


def test_the_readme_links_to_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", prose(PAGES[0]))) == {page.name for page in PAGES[1:]}


def test_every_option_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    commands = typer.main.get_command(app).commands.values()
    options = {name for command in commands for option in command.params for name in option.opts if name[0] == "-"}
    assert options - set(re.findall(r"--[\w-]+", manual)) == set()
