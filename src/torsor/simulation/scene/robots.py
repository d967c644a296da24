"""A `[[robot]]`: its model, where it starts, and its gains."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from torsor.core.arrays import Array, as_item
from torsor.core.errors import TorsorError, unknown_name, warn
from torsor.dynamics.binding import checked_model
from torsor.formats import loading
from torsor.model import Model
from torsor.simulation.scene import values
from torsor.simulation.scene.drives import DRIVE_FIELDS, with_drives
from torsor.simulation.scene.entries import POSE_FIELDS, Entry, blaming, orientation_of, refuse_both
from torsor.simulation.scene.linkage_start import linkage_start
from torsor.simulation.scene.links import LINK_FIELDS, excluded_pairs, link_surfaces, shape_surfaces
from torsor.simulation.scene.values import Reader, vector_in
from torsor.simulation.setup import BASE_NV, RobotSetup, has_free_base
from torsor.spatial.joints import Spherical
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3

Loader = Callable[..., Model]

_BASE_MOTION = ("angular_velocity", "velocity")
_WITH_QUATERNION = ("spherical", "floating")


def _read_by_joint(key: str, value: Any, read: Reader = values.number) -> Entry:
    if not isinstance(value, Mapping):
        raise values.refusal(key, "a table by joint, such as { elbow = 0.5 }", value)
    return Entry({joint: values.nested(f"{key} of {joint!r}", entry, 1, read) for joint, entry in value.items()})


def _read_gains(key: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return _read_by_joint(key, value, values.not_negative)
    return values.nested(key, value, 1, values.not_negative)


ROBOT_FIELDS: dict[str, Reader] = {
    "name": values.name,
    "file": lambda key, value: value if isinstance(value, Model) else values.path(key, value),
    "model": lambda _, value: checked_model(value),
    "floating": values.flag,
    "mimic": values.flag,
    "package_dirs": values.several(values.path),
    **POSE_FIELDS,
    **dict.fromkeys(_BASE_MOTION, values.vector),
    "joints": _read_by_joint,
    "joint_velocities": _read_by_joint,
    "q": values.nested,
    "v": values.nested,
    "kp": _read_gains,
    "kd": _read_gains,
    "controls": values.nested,
    "activations": values.nested,
    "passive": values.flag,
    "speed_limits": values.flag,
    **DRIVE_FIELDS,
    **LINK_FIELDS,
}


def model_loader() -> Loader:
    """A `torsor.load` for one scene, so that robots from the same file share a model and its compiled code."""
    return functools.cache(loading.load)


def robot_setup(robot: Mapping[str, Any], bits: tuple[int, int], load: Loader, label: str) -> RobotSetup:
    """`bits` are its surfaces' group and mask. `label` names the robot in warnings."""
    model = with_drives(robot, _model(robot, load))
    position, orientation = vector_in(robot, "position"), orientation_of(robot)
    base = has_free_base(model)
    q = _configuration(robot, model, np.concatenate([position, orientation]))
    _warn_of_limits(robot, model, q, label)
    has_gains = "kp" in robot or "kd" in robot
    passive = robot.get("passive", model._description.contact_rules is not None and not has_gains)
    if model.actuator_names:  # which have been given the gains
        robot = {key: value for key, value in robot.items() if key not in ("kp", "kd")}
    elif passive and has_gains:
        raise TorsorError("it is passive, so it can have no kp or kd")
    setup = RobotSetup(
        name=robot["name"],
        model=model,
        position=values.ZERO_VECTOR if base else position,
        orientation=values.NO_ROTATION if base else orientation,
        q=values.frozen(q),
        v=values.frozen(_velocity(robot, model, q)),
        kp=values.frozen(_stiffness(robot, model)),
        kd=values.frozen(_gains(robot, "kd", model)),
        surfaces=(surfaces := link_surfaces(robot, model, bits)),
        shape_surfaces={link: shape_surfaces(robot, model, link, surface) for link, surface in surfaces.items()},
        self_collision=robot.get("self_collision", model._description.contact_rules is not None),
        excluded=excluded_pairs(robot, model),
        passive=passive,
        speed_limits=robot.get("speed_limits", False),
    )
    return setup._replace(
        controls=_start_values(robot, "controls", len(setup.control_labels)),
        activations=_start_values(robot, "activations", len(model.actuator_names)),
    )


def _start_values(robot: Mapping[str, Any], key: str, count: int) -> Array | None:
    return values.frozen(as_item(key, robot[key], (count,))) if key in robot else None


def _model(robot: Mapping[str, Any], load: Loader) -> Model:
    refuse_both(robot, "file", "model")
    source = robot.get("model", robot.get("file"))
    if source is None:
        raise TorsorError('it has no model; add file = "robot.urdf" (or, in Python, model)')
    if not isinstance(source, Model):
        return load(source, **{key: robot[key] for key in ("floating", "mimic", "package_dirs") if key in robot})
    for key in ("mimic", "package_dirs"):
        if key in robot:
            raise TorsorError(f"{key} is for reading a file; give it to torsor.load when the model is made")
    if robot.get("floating", has_free_base(source)) != has_free_base(source):
        raise TorsorError(f"floating disagrees with the model; load or build that with floating={robot['floating']}")
    return checked_model(source)


def _configuration(robot: Mapping[str, Any], model: Model, base_pose: Array) -> Array:
    refuse_both(robot, "q", "joints", *(POSE_FIELDS if has_free_base(model) else ()))
    q = model.initial_configuration()
    if has_free_base(model):
        q[:3] = base_pose[:3] if "position" in robot else q[:3]
        q[3:7] = base_pose[3:] if "orientation" in robot or "rpy" in robot else q[3:7]
    if "q" in robot:
        q[:] = as_item("q", robot["q"], q.shape)
    _fill(q, robot, "joints", model, model.q_index)
    for body in model._tree.bodies:
        if isinstance(body.mobility, Spherical):
            turn = slice(body.q_slice.stop - 4, body.q_slice.stop)
            q[turn] = values.quaternion(f"the orientation of {body.mobility.label}", q[turn])
    return q if "q" in robot or "joints" in robot else linkage_start(model, q)


def _velocity(robot: Mapping[str, Any], model: Model, q: Array) -> Array:
    refuse_both(robot, "v", "joint_velocities", *_BASE_MOTION)
    if "v" in robot:
        return as_item("v", robot["v"], (model.nv,))
    v = np.zeros(model.nv)
    if has_free_base(model):
        R_WB: Array = np.array(Quaternion(Vec3(*q[3:6]), q[6]).matrix().rows)
        v[:BASE_NV] = np.concatenate([R_WB.T @ vector_in(robot, key) for key in _BASE_MOTION])
    elif moving := [key for key in _BASE_MOTION if any(robot.get(key, ()))]:
        raise TorsorError(f"its base is fixed, so it can have no {moving[0]}; remove that, or set floating = true")
    _fill(v, robot, "joint_velocities", model, model.v_index)
    return v


def _fill(target: Array, robot: Mapping[str, Any], key: str, model: Model, index: Callable[[str], slice]) -> None:
    """Write a table by joint into q or v. One gain serves all the coordinates of its joint."""
    for joint, given in robot.get(key, {}).items():
        if joint not in model._description.joints:
            with blaming(key):
                raise unknown_name("joint", joint, model.joint_names)
        count = len(target[index(joint)])
        if np.size(given) != count and not (key in ("kp", "kd") and isinstance(given, float)):
            raise values.refusal(f"{key} of {joint!r}", f"{count} numbers" if count > 1 else "one number", given)
        target[index(joint)] = given


def _gains(robot: Mapping[str, Any], key: str, model: Model) -> Array:
    gains, given = np.zeros(model.nv), robot.get(key, 0.0)
    driven = gains[BASE_NV * has_free_base(model) :]
    if isinstance(given, Mapping):
        _fill(gains, robot, key, model, model.v_index)
    elif isinstance(given, float) or len(given) == len(driven):
        driven[:] = given
    else:
        raise values.refusal(key, f"one number, a table by joint, or {len(driven)} numbers, one a control", given)
    return gains


def _stiffness(robot: Mapping[str, Any], model: Model) -> Array:
    """kp. A quaternion can be no target, so one number for all joints passes over those that have one."""
    kp = _gains(robot, "kp", model)
    for joint in model.joint_names:
        if (kind := model.joint(joint).kind) in _WITH_QUATERNION and kp[model.v_index(joint)].any():
            if not isinstance(robot["kp"], float):
                raise TorsorError(f"joint {joint!r} is {kind}, so it can have no kp; drive it by torques")
            kp[model.v_index(joint)] = 0
    return kp


def _warn_of_limits(robot: Mapping[str, Any], model: Model, q: Array, label: str) -> None:
    for name in robot.get("joints", ()):
        joint, start = model.joint(name), q[model.q_index(name)][0]
        if not joint.lower <= start <= joint.upper:
            warn(
                f"{label}: joint {name!r} starts at {start:g}, outside its limits of {joint.lower:g} to "
                f"{joint.upper:g}; angles are in radians"
            )
