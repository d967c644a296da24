"""Rollouts and simulations in each other's terms."""

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts


def stepped(scene, controls, q=None, v=None):
    """q and v after each step of a `Simulation`."""
    simulation, states = ts.Simulation(scene), []
    if q is not None:
        simulation.q, simulation.v = q, v
    for row in controls:
        simulation.controls = row
        simulation.step()
        states.append((simulation.q, simulation.v))
    return tuple(map(np.array, zip(*states, strict=True)))


def take_path(path, monkeypatch):
    """Let even a small scene count as a heap, for the path "general"."""
    if path == "general":
        monkeypatch.setattr("torsor.simulation.worlds.colliders._MOST_MOVING_SHAPES", -1)


def rolled_out(trial):
    """A trial in lanes, under a recording's keys."""
    scene, start = trial.scene.with_settings(duration=trial.duration), ts.Simulation(trial.scene)
    times = scene.dt * np.arange(round(trial.duration / scene.dt))
    controls = None if trial.targets is None else [trial.controls_at(time) for time in times]
    out = ts.rollout(scene, controls, keep=trial.record_every, contact_forces=True)
    assert (out.path, out.diverged) == ("lanes", False)
    q, v = np.vstack([start.q, out.q]), np.vstack([start.v, out.v])
    run = {f"{name}/contact_force": np.vstack([np.zeros(3), force]) for name, force in out.contact_forces.items()}
    run["time"] = np.append(0, out.time)
    for robot in scene._setup.robots:
        (run[f"{robot.name}/q"], q), (run[f"{robot.name}/v"], v) = (
            np.hsplit(q, [robot.model.nq]),
            np.hsplit(v, [robot.model.nv]),
        )
    for name in (body.name for body in scene._setup.bodies if not body.fixed):
        (position, orientation, q), (spin, velocity, v) = np.hsplit(q, [3, 7]), np.hsplit(v, [3, 6])
        turn = Rotation.from_quat(orientation)
        series = {"position": position, "orientation": orientation}
        series |= {"velocity": turn.apply(velocity), "angular_velocity": turn.apply(spin)}
        run |= {f"{name}/{key}": array for key, array in series.items()}
    return run


def bits(out):
    arrays = (out.q, out.v, out.residual, out.diverged, *out.contact_forces.values(), *out.sensors.values())
    return [
        np.ascontiguousarray(array).view(np.uint8) for array in (*arrays, *([] if out.cost is None else [out.cost]))
    ]
