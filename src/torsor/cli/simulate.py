"""`torsor simulate`: run a scene, or let a robot move under gravity, and record it."""

from typing import Annotated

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
from torsor.view.subjects import kind_of_file, mjcf_root

MOST_COORDINATES = 7

Floating = Annotated[bool, typer.Option("--floating", help="Let a robot's base move freely.")]
Joints = Annotated[
    list[str] | None,
    typer.Option("--joint", metavar="NAME=VALUE", help="The start of a robot's joint, in rad or m. Repeatable."),
]
Keyframe = Annotated[str | None, typer.Option(metavar="NAME", help="The <key> that MJCF starts at: its name or index.")]


def simulate(
    file: Annotated[
        str, typer.Argument(metavar="SCENE_OR_URDF", help="A scene file, MJCF or a URDF.", show_default=False)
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
    keyframe: Keyframe = None,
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
    if is_mjcf_start(file, keyframe, floating or joint):
        model, scene = None, ts.load_scene(file, keyframe=key_of(keyframe))
        if floating or joint:
            robot = ts.load(file, floating=floating)
            scene = ts.Scene.from_model(robot, q=start_of(robot, joint), dt=scene.dt, substeps=scene.substeps)
    elif kind == "scene":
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


def is_mjcf_start(file: str, keyframe: str | None, is_posed: object) -> bool:
    """Whether the file is MJCF. `--keyframe` is refused where it is not, and beside options that pose the robot."""
    is_mjcf = mjcf_root(path_text(file)) is not None
    if keyframe is not None and not is_mjcf:
        raise TorsorError(f"--keyframe is for MJCF, and {file} is not")
    if keyframe is not None and is_posed:
        raise TorsorError("--keyframe sets the whole start; leave out --joint and --floating")
    return is_mjcf


def key_of(keyframe: str | None) -> str | int | None:
    return int(keyframe) if keyframe and keyframe.isascii() and keyframe.isdigit() else keyframe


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
    """The model's own start, but for the joints of `--joint`."""
    q = model.initial_configuration()
    for joint, values in assignments("--joint", texts, "NAME=VALUE", range(1, MOST_COORDINATES + 1)).items():
        index = model.q_index(joint)
        if len(values) != len(q[index]):
            wanted = f"{len(q[index])} comma-separated numbers" if len(q[index]) > 1 else "one, with a decimal point"
            raise TorsorError(f"--joint gives {len(values)} numbers for {joint!r}, which takes {wanted}")
        q[index] = values
    return q
