"""`torsor identify`: inertias, friction and rotor inertia from a log of measured torques."""

import math
from collections.abc import Sequence
from typing import Annotated

import typer

import torsor as ts
from torsor.analysis import Identification
from torsor.analysis.identification.fitting import fit_motion
from torsor.analysis.identification.unknowns import Unknowns
from torsor.cli.inputs import PackageDirs, Xacro, XacroArguments, check_input, robot_reading
from torsor.cli.logs import Columns, KeepRows, read_log
from torsor.cli.options import Json, Locks, Noise, Robot, check_output, check_plot, with_locked
from torsor.cli.terminal import figure, progress_bar, say, say_json, say_table, tell
from torsor.core.errors import TorsorError
from torsor.core.files import path_text
from torsor.model import Model
from torsor.view.subjects import mjcf_root

DRIVE_QUANTITIES = ("damping", "friction", "armature", "rotor")


def identify(
    robot: Robot,
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="A CSV file: time, and for each joint its position and JOINT.tau.")
    ],
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Write the URDF with the fitted numbers.")] = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw measured against fitted torque: .png, .svg or .pdf.")
    ] = None,
    link: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Fit only this link, such as the frame that holds a payload. Repeatable."),
    ] = None,
    keep_friction: Annotated[bool, typer.Option("--keep-friction", help="Do not fit damping and friction.")] = False,
    keep_rotors: Annotated[bool, typer.Option("--keep-rotors", help="Do not fit armatures and rotors.")] = False,
    column: Columns = None,
    lock: Locks = None,
    noise: Noise = None,
    keep_rows: KeepRows = False,
    xacro: Xacro = False,
    xacro_arg: XacroArguments = None,
    package_dir: PackageDirs = None,
    as_json: Json = False,
) -> None:
    """Fit physically possible inertias, joint friction and rotor inertia to measured torques."""
    check_output(out, [robot, log])
    check_plot(plot, out, [robot, log])
    reading = robot_reading(robot, xacro, xacro_arg, package_dir)
    check_input(log, "table")
    if out is not None and mjcf_root(path_text(robot)) is not None:
        raise TorsorError(f"--out writes a URDF with the fitted numbers, and {robot} is MJCF; use --json for them")
    unlocked = ts.load(robot, **reading)
    model = with_locked(unlocked, lock)
    unknowns = Unknowns(model, link or None, friction=not keep_friction, rotors=not keep_rotors)
    measured = read_log(log, model, unlocked, column, torques=True)
    tau = measured.trajectory.tau
    assert tau is not None
    with progress_bar("Fitting"):
        motion = measured.motion(model, noise, keep_rows)
        fit = fit_motion(unknowns, motion, tau, keep_rows)
    if out is not None:
        fit.save_urdf(out, source=robot, **reading)
        tell(f"wrote {out}")
    if plot is not None:
        from torsor.view.charts import fit_chart, save_chart

        with progress_bar("Drawing"):
            save_chart(plot, fit_chart(fit, motion.time, tau))
        tell(f"wrote {plot}")

    rows, duration = len(motion.time), float(motion.time[-1] - motion.time[0])
    if as_json:
        of_log = {"rows": rows, "duration": duration, "set_aside": measured.set_aside(fit.set_aside)}
        say_json({"robot": model.name} | of_log | _summary(model, fit))
        return
    say(f"{model.name}: {rows} rows over {duration:g} s fix {fit.excited} of {len(fit.base.names)} base parameters")
    measured.say_set_aside(fit.set_aside)
    for table in (_error_table(fit), _drive_table(fit), _link_table(model, fit)):
        if len(table) > 1 and len(table[0]) > 1:
            say()
            say_table(table)
    if math.inf in fit.uncertainty.values():
        say()
        say("A value with +- ? shows in the torques only together with others, so the robot's file has a say in it.")


def _error_table(fit: Identification) -> list[list[str]]:
    errors = zip(fit.model.joint_names, fit.error_before, fit.error_after, fit.noise, strict=True)
    return [["RMS torque error", "before", "after", "noise"], *([name, *map(figure, row)] for name, *row in errors)]


def _drive_table(fit: Identification) -> list[list[str]]:
    joints = fit.model.joint_names
    shown = [key for key in DRIVE_QUANTITIES if any(f"{joint}.{key}" in fit.values for joint in joints)]
    return [["joint", *shown], *([joint, *(_estimate(fit, f"{joint}.{key}") for key in shown)] for joint in joints)]


def _link_table(model: Model, fit: Identification) -> list[list[str]]:
    rows = [
        [name, figure(model.link(name).mass), _estimate(fit, f"{name}.m"), *map(figure, fit.model.link(name).com)]
        for name in _fitted_links(fit)
    ]
    return [["link", "mass before", "mass", "com x", "y", "z"], *rows]


def _estimate(fit: Identification, name: str) -> str:
    if name not in fit.values:
        return "-"
    error = fit.uncertainty[name]
    return f"{fit.values[name]:.4g} +- {f'{error:.2g}' if math.isfinite(error) else '?'}"


def _fitted_links(fit: Identification) -> Sequence[str]:
    return [name for name in fit.model.frame_names if f"{name}.m" in fit.values]


def _summary(model: Model, fit: Identification) -> dict[str, object]:
    errors = zip(model.joint_names, fit.error_before, fit.error_after, fit.noise, strict=True)
    base = zip(fit.base.names, fit.base.values, fit.base_uncertainty, strict=True)
    links = map(fit.model.link, _fitted_links(fit))
    return {
        "excited": fit.excited,
        "joints": {name: {"error_before": old, "error_after": new, "noise": noise} for name, old, new, noise in errors},
        "links": {
            link.name: {"mass": link.mass, "com": link.com.tolist(), "inertia": link.inertia.tolist()} for link in links
        },
        "parameters": {name: {"value": x, "uncertainty": fit.uncertainty[name]} for name, x in fit.values.items()},
        "base_parameters": {name: {"value": x, "uncertainty": error} for name, x, error in base},
    }
