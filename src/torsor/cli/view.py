"""`torsor view`: a robot, a scene or a recording in the browser."""

import os
from pathlib import Path
from typing import Annotated

import typer

import torsor as ts
from torsor.cli.inputs import PackageDirs, Xacro, XacroArguments, check_input, robot_reading
from torsor.cli.runs import check_recording_output, recorded
from torsor.cli.simulate import Floating, Joints, Keyframe, is_mjcf_start, key_of, refuse_robot_options, start_of
from torsor.cli.terminal import say, tell
from torsor.core.errors import TorsorError
from torsor.core.files import path_text
from torsor.view.subjects import viewable_kind, viewing_stride


def view(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A URDF, MJCF, a scene file, or a recording (.npz).", show_default=False),
    ],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Whoever can reach it can use the viewer.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="Default: the first free one from 8080.", show_default=False)
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in the default browser.")] = False,
    out: Annotated[
        str | None, typer.Option(metavar="FILE.html", help="Save a page that replays the run, and serve nothing.")
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="When a scene pauses, or how much of it --out saves.")
    ] = None,
    floating: Floating = False,
    joint: Joints = None,
    keyframe: Keyframe = None,
    xacro: Xacro = False,
    xacro_arg: XacroArguments = None,
    package_dir: PackageDirs = None,
) -> None:
    """Pose a robot, simulate a scene live, or play a recording, in the browser. Ctrl-C ends it."""
    from torsor.view.server import listen

    kind, title = viewable_kind(path_text(file)), os.path.basename(file)
    check_input(file, "robot", "scene", "recording")
    if is_mjcf_start(file, keyframe, floating or joint):
        is_run = any(option is not None for option in (out, duration, keyframe))
        kind = "robot" if floating or joint else "scene" if is_run else kind
    if kind == "recording" and (floating or joint or package_dir or xacro or xacro_arg):
        raise TorsorError(f"{file} is a recording, which is played as it was made; leave out the options for a URDF")
    if duration is not None and kind != "scene":
        raise TorsorError(f"--duration is for a scene, and {file} is a {kind}")
    if out is None:
        listen(host, port).close()  # before the work that a wrong address would waste
    elif kind == "robot":
        raise TorsorError(f"--out saves a run, and {file} is a robot; use torsor simulate {file} --out {out}")
    elif not out.lower().endswith(".html"):
        raise TorsorError(f"--out saves a page, so {out} must end in .html")
    check_recording_output(out, [file])

    if kind == "robot":
        model = ts.load(file, floating=floating, **robot_reading(file, xacro, xacro_arg, package_dir))
        viewer = ts.show(model, q=start_of(model, joint) if joint else None, host=host, port=port, title=title)
    else:
        refuse_robot_options(floating=floating, joint=joint, package_dir=package_dir, xacro=xacro, xacro_arg=xacro_arg)
        if out is not None:
            if kind == "recording":
                ts.load_recording(file).save(out)
            else:
                _simulated(file, duration, keyframe).save(out, title=title)
            tell(f"wrote {out}")
            if open_browser:
                typer.launch(Path(path_text(out)).resolve().as_uri())
            return
        subject = ts.load_scene(file, keyframe=key_of(keyframe)) if kind == "scene" else file
        viewer = ts.show(subject, host=host, port=port, duration=duration, title=title if kind == "scene" else None)
    with viewer:
        say(f"Serving {file} at {viewer.url} until Ctrl-C")
        if open_browser:
            typer.launch(viewer.url)
        viewer.wait()


def _simulated(file: str, duration: float | None, keyframe: str | None) -> "ts.Recording":
    scene = ts.load_scene(file, keyframe=key_of(keyframe)).with_settings(duration=duration)
    with recorded(scene, None, file, record_every=viewing_stride(scene)) as recording:
        return recording
