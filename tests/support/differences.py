"""Central differences of `ts.rollout`, which the simulator's derivatives are held against."""

import functools

import numpy as np

import torsor as ts
from torsor.simulation.setup import RobotSetup
from torsor.simulation.states import shares


@functools.cache
def _free_body():
    builder = ts.ModelBuilder()
    builder.add_link("body", mass=1, inertia=1)
    builder.add_joint("free", "floating", "world", "body")
    return builder.build()


def _models(scene):
    for share in shares(scene._setup):
        yield share.setup.model if isinstance(share.setup, RobotSetup) else _free_body(), share


def moved(scene, q, dq):
    return np.concatenate([ts.integrate(model, q[..., s.q], dq[..., s.v]) for model, s in _models(scene)], axis=-1)


def move_between(scene, q0, q1):
    return np.concatenate([ts.difference(model, q0[..., s.q], q1[..., s.q]) for model, s in _models(scene)], axis=-1)


def _both_ways(count, h):
    return np.stack([np.eye(count), -np.eye(count)]) * h


def step_differences(scene, q, v, controls, h=1e-6):
    """A and B."""
    nv = len(v)
    dq, dv, du = np.split(_both_ways(2 * nv + len(controls), h), [nv, 2 * nv], axis=-1)
    middle = ts.rollout(scene, controls[None], q=q, v=v)
    out = ts.rollout(scene, (controls + du)[..., None, :], q=moved(scene, q, dq), v=v + dv)
    ends = np.concatenate([move_between(scene, middle.q[0], out.q[..., 0, :]), out.v[..., 0, :]], axis=-1)
    return np.hsplit((ends[0] - ends[1]).T / (2 * h), [2 * nv])


def cost_differences(scene, controls, cost, q, v, directions, friction, h=1e-6):
    """By q, v, the controls along each of the directions, friction and the scale of mass, in one row."""
    nv = len(v)
    changes = _both_ways(2 * nv + len(directions) + 2, h)
    dq, dv, du, by_friction, by_mass = np.split(changes, np.cumsum([nv, nv, len(directions), 1]), axis=-1)
    varied = {"q": moved(scene, q, dq), "v": v + dv, "friction": friction + by_friction[..., 0]}
    planned = controls + np.tensordot(du, directions, 1)
    ahead, behind = ts.rollout(scene, planned, cost=cost, mass_scale=1 + by_mass[..., 0], keep="last", **varied).cost
    return (ahead - behind) / (2 * h)


def relative_error(found, expected):
    return np.abs(found - expected).max(initial=0) / np.abs(expected).max(initial=1e-300)
