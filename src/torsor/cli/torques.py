"""`torsor torques`: joint torques along a trajectory, against the motors' limits."""

import dataclasses
import math
from typing import Annotated

import typer

import torsor as ts
from torsor.analysis import MotorLoad, MotorSizing
from torsor.analysis.motors import motor_sizing
from torsor.cli.inputs import PackageDirs, Xacro, XacroArguments, check_input, robot_reading
from torsor.cli.logs import Columns, KeepRows, read_log
from torsor.cli.options import Json, Locks, Noise, Robot, assignments, check_output, check_plot, numbers, with_locked
from torsor.cli.terminal import figure, progress_bar, say, say_json, say_table, tell
from torsor.core.errors import TorsorError, listing
from torsor.formats.tables import write_table
from torsor.model import Model
from torsor.model.parts import ONE_AXIS_KINDS

TOOL_FRAMES = ("tool", "tool0", "tcp", "flange", "ee_link", "end_effector")
ROTOR_FORM = "JOINT=INERTIA,RATIO[,MASS]"
EVERY_JOINT = "all"
OTHER_FORMATS = (".png", ".svg", ".pdf", ".html", ".npz", ".xlsx", ".json")


def torques(
    robot: Robot,
    trajectory: Annotated[
        str, typer.Argument(metavar="TRAJECTORY", help="A CSV file: time, a column per joint, maybe JOINT.v, JOINT.a.")
    ],
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Write the torques of every row as CSV.")] = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw torque against time and speed: .png, .svg or .pdf.")
    ] = None,
    payload: Annotated[float | None, typer.Option(metavar="KG", help="A point mass that the robot carries.")] = None,
    payload_frame: Annotated[
        str | None, typer.Option(metavar="LINK", help=f"Where it is held. Default: one of {', '.join(TOOL_FRAMES)}.")
    ] = None,
    payload_com: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="Its centre of mass in that frame, in m. Default: the origin.")
    ] = None,
    rotor: Annotated[
        list[str] | None,
        typer.Option(metavar=ROTOR_FORM, help=f"A geared rotor, in kg m^2 and kg. JOINT may be '{EVERY_JOINT}'."),
    ] = None,
    column: Columns = None,
    lock: Locks = None,
    noise: Noise = None,
    keep_rows: KeepRows = False,
    xacro: Xacro = False,
    xacro_arg: XacroArguments = None,
    package_dir: PackageDirs = None,
    as_json: Json = False,
) -> None:
    """Size motors: peak and RMS torque, speed and power along a trajectory, joint friction included."""
    check_output(out, [robot, trajectory])
    check_plot(plot, out, [robot, trajectory])
    if out is not None and out.lower().endswith(OTHER_FORMATS):
        raise TorsorError(f"--out writes CSV, so {out} is the wrong name; end it in .csv. --plot FILE draws a picture")
    model = ts.load(robot, **robot_reading(robot, xacro, xacro_arg, package_dir))
    check_input(trajectory, "table")
    if payload is not None:
        payload_frame = payload_frame or _tool_frame(model)
        com = numbers("--payload-com", payload_com or "0,0,0", "X,Y,Z", [3])
        model = model.with_payload(payload_frame, payload, com=com)
    elif payload_frame or payload_com:
        raise TorsorError("--payload-frame and --payload-com place a payload; give its mass with --payload KG")
    model = _with_rotors(model, assignments("--rotor", rotor, ROTOR_FORM, [2, 3]))  # a locked joint's has weight too
    unlocked, model = model, with_locked(model, lock)

    log = read_log(trajectory, model, unlocked, column)
    with progress_bar("Computing"):
        sizing = motor_sizing(model, log.motion(model, noise, keep_rows))
    if out is not None:
        with progress_bar("Writing") as progress:
            columns = [sizing.tau[:, model.v_index(joint)] for joint in model.joint_names]
            write_table(out, ["time", *model.joint_names], [sizing.time, *columns], progress)
        tell(f"wrote {out}")
    if plot is not None:
        from torsor.view.charts import save_chart, sizing_chart

        with progress_bar("Drawing"):
            save_chart(plot, sizing_chart(model, sizing))
        tell(f"wrote {plot}")

    smoothed = [joint for joint in model.joint_names if joint not in log.trajectory.v or joint not in log.trajectory.a]
    carried = None if payload is None else {"mass": payload, "frame": payload_frame}
    if as_json:
        set_aside = log.set_aside(sizing.set_aside)
        say_json(_summary(model, sizing) | {"payload": carried, "smoothed": smoothed, "set_aside": set_aside})
        return
    carrying = "" if payload is None else f", carrying {payload:g} kg at {payload_frame}"
    say(f"{model.name}: {len(sizing.time)} rows over {sizing.time[-1] - sizing.time[0]:g} s{carrying}")
    if smoothed:
        say("Velocities and accelerations that the file lacks come from smoothing.")
    log.say_set_aside(sizing.set_aside)
    say()
    say_sizing(model, sizing)


def say_sizing(model: Model, sizing: MotorSizing) -> None:
    """Print each joint's load beside its limits, and the verdict."""
    rows = [
        ["joint", "peak torque", "RMS torque", "limit", "used", "peak speed", "limit", "used", "peak power"],
        ["", "N m", "N m", "N m", "", "rad/s", "rad/s", "", "W"],
    ]
    say_table(rows + [[joint, *_load_cells(load)] for joint, load in sizing.joints.items()])
    say()
    if sliders := [joint for joint in sizing.joints if model.joint(joint).kind == "prismatic"]:
        say(f"In N and m/s, as they slide: {listing(sliders)}")
    for joint, load in sizing.joints.items():
        if load.peak_torque > load.effort_limit:
            say(f"{joint} exceeds its effort limit, most at {load.peak_torque_time:.3f} s")
        if load.peak_speed > load.velocity_limit:
            say(f"{joint} exceeds its velocity limit")
    if all(load.within_limits for load in sizing.joints.values()):
        limited = any(min(load.effort_limit, load.velocity_limit) < math.inf for load in sizing.joints.values())
        say("No limit is exceeded." if limited else "The robot's file gives no limits to compare with.")


def _load_cells(load: MotorLoad) -> list[str]:
    torque = [figure(load.peak_torque), figure(load.rms_torque), *_limit_cells(load.peak_torque, load.effort_limit)]
    speed = [figure(load.peak_speed), *_limit_cells(load.peak_speed, load.velocity_limit)]
    return [*torque, *speed, figure(load.peak_power)]


def _limit_cells(peak: float, limit: float) -> list[str]:
    return [f"{limit:g}", f"{peak / limit:.0%}"] if 0 < limit < math.inf else ["-", "-"]


def _summary(model: Model, sizing: MotorSizing) -> dict[str, object]:
    loads = sizing.joints
    return {
        "robot": model.name,
        "rows": len(sizing.time),
        "duration": float(sizing.time[-1] - sizing.time[0]),
        "within_limits": all(load.within_limits for load in loads.values()),
        "joints": {
            name: dataclasses.asdict(load) | {"within_limits": load.within_limits} for name, load in loads.items()
        },
    }


def _tool_frame(model: Model) -> str:
    for frame in TOOL_FRAMES:
        if frame in model.frame_names:
            return frame
    raise TorsorError(f"say which link holds the payload with --payload-frame: {listing(reversed(model.frame_names))}")


def _with_rotors(model: Model, rotors: dict[str, list[float]]) -> Model:
    if EVERY_JOINT in rotors and EVERY_JOINT not in model.joint_names:
        driven = [joint for joint in model.joint_names if model.joint(joint).kind in ONE_AXIS_KINDS]
        rotors = dict.fromkeys(driven, rotors.pop(EVERY_JOINT)) | rotors
    for joint, (inertia, gear_ratio, *mass) in rotors.items():
        model = model.with_rotor(joint, inertia, gear_ratio, mass=mass[0] if mass else 0.0)
    return model
