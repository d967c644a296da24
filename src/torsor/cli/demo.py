"""`torsor demo`: the main jobs, on bundled robots and scenes."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import torsor as ts
from torsor import examples
from torsor.analysis import size_motors
from torsor.cli.runs import RecordingFile, check_recording_output, recorded
from torsor.cli.summaries import say_robot_run
from torsor.cli.terminal import figure, say, say_table
from torsor.cli.torques import say_sizing
from torsor.core.arrays import Array
from torsor.core.errors import unknown_name
from torsor.core.files import path_text
from torsor.examples import scenes
from torsor.model import Model

TRAVEL = 0.8  # rad that each joint moves, where its limits allow
MOVE_SECONDS = 1.0
SAMPLES = 501
DECIMALS = 4
SWING_SECONDS = 3.0


def demo(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME", help="A scene to simulate, or a robot to analyse. Default: a tour.", show_default=False
        ),
    ] = None,
    out: RecordingFile = None,
    list_names: Annotated[bool, typer.Option("--list", help="List the examples.")] = False,
) -> None:
    """Run a bundled example. The tour shows dynamics, motor sizing and simulation with contact."""
    if list_names:
        _say_examples()
        return
    check_recording_output(out, [])
    if name is None:
        _tour(out)
    elif name in examples.scene_names():
        _run_scene(name, out)
    elif name in examples.names():
        _swing(*_analyse(name), out)
    else:
        raise unknown_name("example", name, [*examples.scene_names(), *examples.names()])
    say()
    if out is not None and out.lower().endswith(".html"):
        say(f"Watch the run in a browser:  {Path(path_text(out)).resolve().as_uri()}")
    else:
        say(f"To watch the run in a browser:  torsor demo {f'{name} ' if name else ''}--out run.html")


def _say_examples() -> None:
    stories = {name: _story(name) for name in examples.scene_names()}
    robots = {name: str(examples.path(name)) for name in examples.names()}
    width = max(map(len, stories | robots))
    for title, entries in (("Scenes:", stories), ("Robots, for dynamics and motor sizing:", robots)):
        say(title)
        for name, text in entries.items():
            say(f"  {name:{width}}  {text}")


def _story(name: str) -> str:
    return scenes.module(name).__doc__ or ""


def _tour(out: str | None) -> None:
    _analyse("arm")
    _heading("3. Contact, given only the coefficients of restitution and friction")
    _run_scene("bouncing_balls", None)
    say()
    _run_scene("arm_pushing", out)
    say()
    say("More examples:      torsor demo --list")
    say("On your own files:  torsor torques ROBOT.urdf TRAJECTORY.csv  or  torsor simulate SCENE.toml")


def _run_scene(name: str, out: str | None) -> None:
    scene = examples.scene(name)
    say(f"{name}: {_story(name)}")
    with recorded(scene, out, name, controller=examples.controller(name)) as recording:
        if recording.interrupted:
            return
        say(f"{recording['time'][-1]:g} s simulated in steps of {1000 * scene.dt:g} ms")
        say()
        findings = scenes.module(name).findings(scene, recording)
        say_table([["", "simulated", "theory"], *([what, *map(_shown, values)] for what, *values in findings)])


def _shown(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else figure(value)


def _analyse(name: str) -> tuple[Model, Array]:
    """Show a robot's dynamics and motor sizing for a move. Returns the model, and the q where the move ends."""
    model = examples.load(name)
    say(f"{model.name}: {len(model.joint_names)} joints, {model.mass:.3g} kg, from {examples.path(name)}")
    time = np.linspace(0, MOVE_SECONDS, SAMPLES)
    q, v, a = _minimum_jerk_move(model, time)

    moment = SAMPLES // 4
    _heading(f"1. Dynamics, tau = M a + V + G in N m, {time[moment]:g} s into a move of every joint")
    _say_terms(model, q[moment], v[moment], a[moment])

    _heading(f"2. Motor sizing for that {MOVE_SECONDS:g} s move, from its positions rounded to {DECIMALS} decimals")
    say_sizing(model, size_motors(model, time, q.round(DECIMALS)))
    return model, q[-1]


def _swing(model: Model, q: Array, out: str | None) -> None:
    _heading("3. Simulation: the motors let go where the move ends, and the robot swings")
    with recorded(
        ts.Scene.from_model(model, q=q, duration=SWING_SECONDS, integrator="rk4"), out, model.name
    ) as recording:
        say_robot_run(model, recording)
        say("This run uses the rk4 integrator, which ignores joint limits.")
        say()
        say("On your own robot:  torsor torques ROBOT.urdf TRAJECTORY.csv  or  torsor simulate ROBOT.urdf")


def _heading(text: str) -> None:
    say()
    say(text)
    say()


def _minimum_jerk_move(model: Model, time: Array) -> tuple[Array, Array, Array]:
    start = model.neutral()
    travel = np.minimum(start + TRAVEL, model.upper_limits) - start
    share = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6], domain=[0, MOVE_SECONDS], window=[0, 1])
    q, v, a = (np.outer(share.deriv(order)(time), travel) for order in range(3))
    return start + q, v, a


def _say_terms(model: Model, q: Array, v: Array, a: Array) -> None:
    tau = ts.inverse_dynamics(model, q, v, a)
    terms = ts.mass_matrix(model, q) @ a, ts.coriolis_forces(model, q, v), ts.gravity_forces(model, q)
    rows = [[joint, *map(figure, values)] for joint, *values in zip(model.joint_names, tau, *terms, strict=True)]
    say_table([["joint", "tau", "M a", "V", "G"], *rows])
    error = np.abs(ts.forward_dynamics(model, q, v, tau) - a).max()
    say()
    say(f"Forward dynamics of tau gives a back to within {error:.1e} rad/s^2.")
