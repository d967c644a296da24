"""A model from MJCF against `mj_forward`, at random states. The algorithms run on floats, so nothing is compiled."""

from pathlib import Path

import mujoco
import numpy as np

import torsor as ts
from torsor.dynamics.crba import mass_matrix
from torsor.dynamics.forces import totals
from torsor.dynamics.forces.parts import forces_of
from torsor.dynamics.frames import from_world
from torsor.dynamics.kinematics import parent_transforms
from torsor.dynamics.rnea import inverse_dynamics
from torsor.spatial.layouts import MUJOCO, Layout

EXACT, FROM_MESHES = 1e-8, 1e-5  # relative; MuJoCo keeps a mesh's vertices in single precision
_GEOMETRIC = ("start", "tendon length", "body pose", "site pose")


def has_inertia_from_meshes(path: Path) -> bool:
    spec, source = mujoco.MjSpec.from_file(str(path)), mujoco.mjtInertiaFromGeom
    for body in spec.bodies[1:]:
        mode, (first, last) = body.compiler.inertiafromgeom, body.compiler.inertiagrouprange
        if mode == source.mjINERTIAFROMGEOM_TRUE or (
            mode == source.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
        ):
            meshes = [geom for geom in body.geoms if geom.meshname and first <= geom.group <= last]
            if any(geom.density if np.isnan(geom.mass) else geom.mass for geom in meshes):
                return True
    return False


def disagreements(model: ts.Model, path: Path, peer: mujoco.MjModel) -> dict[str, float]:
    """Those of the `differences` that are too large. Poses and lengths must be exact in any model."""
    of_inertias = FROM_MESHES if has_inertia_from_meshes(path) else EXACT
    found = differences(model, peer).items()
    return {name: error for name, error in found if error > (EXACT if name in _GEOMETRIC else of_inertias)}


def differences(model: ts.Model, peer: mujoco.MjModel, states: int = 2) -> dict[str, float]:
    """Each quantity's largest error, against its largest entry or 1; those of M count against its diagonal."""
    rng, worst = np.random.default_rng(0), {}
    for _ in range(states):
        data = _random_state(peer, rng)
        for name, (ours, theirs, *scale) in _quantities(model, peer, data).items():
            error = np.abs(np.reshape(ours, np.shape(theirs)) - theirs) / (scale or np.abs(theirs).max(initial=1))
            worst[name] = max(worst.get(name, 0.0), float(np.nan_to_num(error, nan=np.inf).max(initial=0)))
    return worst


def _random_state(peer: mujoco.MjModel, rng: np.random.Generator) -> mujoco.MjData:
    data = mujoco.MjData(peer)
    mujoco.mj_integratePos(peer, data.qpos, rng.uniform(-0.4, 0.4, peer.nv), 1)
    data.qvel, data.ctrl, data.act = rng.normal(size=peer.nv), rng.normal(size=peer.nu), rng.random(peer.na)
    flags = peer.opt.disableflags
    peer.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT  # and so adhesion, which needs contacts
    mujoco.mj_forward(peer, data)
    peer.opt.disableflags = flags
    return data


def _in_our_layout(model: ts.Model, data: mujoco.MjData) -> tuple[list, np.ndarray, np.ndarray]:
    """q; T, where MuJoCo's qvel is T v; and the a at which its qacc is zero."""
    q, T, layouts = [], np.zeros((model.nv, model.nv)), []
    for name in model.joint_names:
        layout, part = MUJOCO.get(model.joint(name).kind, Layout)(name), model.v_index(name)
        q += (own := layout.our_position(data.qpos[model.q_index(name)].tolist()))
        T[part, part] = np.transpose(
            [layout.their_velocity(own, row) for row in np.eye(part.stop - part.start).tolist()]
        )
        layouts.append((layout, part))
    return (
        q,
        T,
        -np.array(
            [entry for layout, part in layouts for entry in layout.bias((T.T @ data.qvel)[part].tolist())], float
        ),
    )


def _quantities(model: ts.Model, peer: mujoco.MjModel, data: mujoco.MjData) -> dict[str, tuple]:
    q, T, a = _in_our_layout(model, data)
    tree, forces, v, M = model._tree, forces_of(model), (T.T @ data.qvel).tolist(), np.zeros((peer.nv, peer.nv))
    mujoco.mj_fullM(peer, data, M)
    activations = [data.act[at] if at >= 0 else 0.0 for at in peer.actuator_actadr]
    driven = (tree, q, v, data.ctrl.tolist(), activations, peer.opt.timestep, forces)
    X_up, root = parent_transforms(tree, q), np.sqrt(np.diag(M))

    X_start = parent_transforms(tree, model.initial_configuration().tolist())
    mujoco.mj_kinematics(peer, start := mujoco.MjData(peer))

    def poses(names, X_up=X_up):
        return [[*X.r, *np.ravel(X.E.T.rows)] for X in (from_world(tree, X_up, name) for name in names)]

    bodies = [peer.body(k).name or f"body{k}" for k in range(peer.nbody)]
    named = [k for k in range(peer.nsite) if peer.site(k).name]
    sites = [f"site:{name}" if name in bodies else name for name in (peer.site(k).name for k in named)]
    return {
        "start": (poses(bodies, X_start), np.hstack([start.xpos, start.xmat])),
        "mass matrix": (T @ np.array(mass_matrix(tree, q), float) @ T.T, M, np.outer(root, root)),
        "bias force": (T @ inverse_dynamics(tree, q, v, a.tolist()), data.qfrc_bias),
        "passive force": (T @ totals.passive_forces(tree, q, v, forces), data.qfrc_passive),
        "tendon length": (totals.lengths(tree, q, forces, "tendons"), data.ten_length),
        "actuator force": (totals.actuator_forces(*driven), data.actuator_force),
        "actuator torque": (T @ totals.actuator_torques(*driven), data.qfrc_actuator),
        "body pose": (poses(bodies), np.hstack([data.xpos, data.xmat])),
        "site pose": (poses(sites), np.hstack([data.site_xpos, data.site_xmat])[named]),
    }
