"""`torsor simulate`: run a scene, or let a robot move under gravity, and record it."""

from typing import Annotated

import numpy as np
import typer

import torsor as ts
from torsor.cli.inputs import PackageDirs, Xacro, XacroArguments, check_input, robot_reading
from torsor.cli.options import Json, assignments
from torsor.cli.runs import RecordingFile, check_recording_output, recorded
from torsor.cli.summaries import robot_summary, say_robot_run, say_scene_run, scene_summary
from torsor.cli.terminal import say_json
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.core.files import path_text
from torsor.model import Model
from torsor.view.subjects import kind_of_file

MOST_COORDINATES = 7

Floating = Annotated[bool, typer.Option("--floating", help="Let a URDF's base move freely.")]
Joints = Annotated[
    list[str] | None,
    typer.Option("--joint", metavar="NAME=VALUE", help="The start of a URDF's joint, in rad or m. Repeatable."),
]


def simulate(
    file: Annotated[
        str, typer.Argument(metavar="SCENE_OR_URDF", help="A scene file, or a robot's URDF.", show_default=False)
    ],
    out: RecordingFile = None,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Simulated time. Default: the scene's, or 5.")
    ] = None,
    dt: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time step. Default: the scene's, or 0.001.")
    ] = None,
    integrator: Annotated[
        str | None, typer.Option(metavar="NAME", help="impulse or rk4. Default: the scene's, or impulse.")
    ] = None,
    floating: Floating = False,
    joint: Joints = None,
    record_every: Annotated[int, typer.Option(metavar="N", min=1, help="Record every Nth step.")] = 1,
    xacro: Xacro = False,
    xacro_arg: XacroArguments = None,
    package_dir: PackageDirs = None,
    as_json: Json = False,
) -> None:
    """Simulate a scene, or a robot from rest without motor torques. Ctrl-C ends the run and keeps what was recorded."""
    check_recording_output(out, [file])
    check_input(file, "scene", "robot")
    kind = kind_of_file(path_text(file))
    if kind == "recording":
        raise TorsorError(f"{file} is a recording, and no scene or robot; torsor view plays it")
    if kind == "scene":
        refuse_robot_options(floating=floating, joint=joint, package_dir=package_dir, xacro=xacro, xacro_arg=xacro_arg)
        model, scene = None, ts.load_scene(file)
    else:
        model = ts.load(file, floating=floating, **robot_reading(file, xacro, xacro_arg, package_dir))
        scene = ts.Scene.from_model(model, q=start_of(model, joint))
    scene = scene.with_settings(duration=duration, dt=dt, integrator=integrator)
    with recorded(scene, out, file, record_every=record_every) as recording:
        if as_json:
            say_json(scene_summary(file, scene, recording) if model is None else robot_summary(model, recording))
        elif model is None:
            say_scene_run(file, scene, recording)
        else:
            say_robot_run(model, recording)


def refuse_robot_options(**options: object) -> None:
    for option, field in (("floating", "floating"), ("joint", "joints"), ("package_dir", "package_dirs")):
        if options[option]:
            raise TorsorError(f"--{option.replace('_', '-')} is for a URDF; in a scene, set {field} in its [[robot]]")
    if options["xacro"] or options["xacro_arg"]:
        raise TorsorError(
            "--xacro and --xacro-arg are for a robot's file; for a scene, expand it first with "
            "`torsor check FILE --xacro-arg NAME=VALUE --fix --out robot.urdf`"
        )


def start_of(model: Model, texts: list[str] | None) -> Array:
    """The neutral q, but for the joints of `--joint`."""
    q = np.array(model.neutral())
    for joint, values in assignments("--joint", texts, "NAME=VALUE", range(1, MOST_COORDINATES + 1)).items():
        index = model.q_index(joint)
        if len(values) != len(q[index]):
            wanted = f"{len(q[index])} comma-separated numbers" if len(q[index]) > 1 else "one, with a decimal point"
            raise TorsorError(f"--joint gives {len(values)} numbers for {joint!r}, which takes {wanted}")
        q[index] = values
    return q
