"""A scene as MJCF.

MuJoCo has no coefficient of restitution. A scene with one gets contacts of the default stiffness, and the damping at
which an ideal spring and damper would bounce that much. A mimic joint is a stiff equality.
"""

import itertools
import math
from collections import defaultdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

import torsor as ts
from benchmarks.peers.translation import Solid, add, check_translatable, coefficients, convex_shapes, joints_of
from torsor.formats.heights import read_heights
from torsor.model.parts import Joint, Link
from torsor.model.shapes import Shape
from torsor.simulation.queries.start import without_start_overlaps
from torsor.simulation.setup import BodySetup, RobotSetup, Setup, Surface

CONTACT_FREQUENCY = 50.0  # rad/s: one over the default time constant
STIFF = {"solref": [0.005, 1], "solimp": [0.95, 0.99, 0.001]}  # at the default, a gripper's fingers would part ways


def mjcf(setup: Setup, *, fuse: bool, implicit: bool) -> str:
    """`fuse` merges welded links, which is faster, and loses their names; each geom keeps its link's, before a `#`.

    With `implicit` the integrator is `implicitfast`, and a PD's kd acts inside the force limit, as in torsor. MuJoCo's
    default integrator is stable only if kd is joint damping, which no limit clamps.
    """
    check_translatable(setup, self_collision=True, mimic=True)
    setup = without_start_overlaps(setup)
    root = Element("mujoco")
    # MuJoCo refuses moments that no body can have, as some of Allegro's are, unless it may even them out.
    inertias = {"inertiafromgeom": "false", "balanceinertia": "true"}
    add(root, "compiler", angle="radian", eulerseq="XYZ", **inertias, fusestatic=str(fuse).lower())
    add(root, "option", timestep=setup.dt, gravity=setup.gravity, integrator="implicitfast" if implicit else "Euler")
    heap = sum(not body.fixed for body in setup.bodies) > 100
    add(root, "size", memory="2G" if heap else "32M")  # address space, of which only what is used counts
    add(add(root, "default"), "geom", **_contact_attributes(*coefficients(setup)))
    for tag in ("asset", "worldbody", "contact", "equality", "actuator"):
        add(root, tag)
    for robot in setup.robots:
        _add_robot(root, robot, fuse, implicit)
    for body in setup.bodies:
        _add_body(root, body)
    return ElementTree.tostring(root, encoding="unicode")


def _contact_attributes(friction: float, restitution: float) -> dict[str, object]:
    attributes: dict[str, object] = {"friction": friction} if friction else {"condim": 1}
    if restitution > _bounce(1 - 1e-9):
        ratio = brentq(lambda zeta: _bounce(zeta) - restitution, 0, 1 - 1e-9)
        attributes["solref"] = [-(CONTACT_FREQUENCY**2), -2 * ratio * CONTACT_FREQUENCY]
    return attributes


def _bounce(zeta: float) -> float:
    """The restitution of a spring and damper that let go when their force reaches zero."""
    return math.exp(-2 * zeta * math.acos(zeta) / math.sqrt(1 - zeta * zeta))


def _add_turning_friction(root: Element, geom: Element, surface: Surface) -> None:
    if surface.torsional_friction or surface.rolling_friction:
        sliding = root.find("default/geom").get("friction", "0")
        geom.set("friction", f"{sliding} {surface.torsional_friction} {surface.rolling_friction}")
        geom.set("condim", "6" if surface.rolling_friction else "4")


def _add_body(root: Element, body: BodySetup) -> None:
    element = add(root.find("worldbody"), "body", name=body.name, pos=body.position, quat=np.roll(body.orientation, 1))
    if not body.fixed:
        add(element, "freejoint", name=body.name)
    if body.kinematic:
        element.set("gravcomp", "1")
    _fill(root, element, Solid.of(body))
    for geom, part in zip(element.iter("geom"), body.parts, strict=False):
        _add_turning_friction(root, geom, part.surface)
    for geom, part in zip(element.iter("geom"), body.parts if any(body.surface_velocity) else (), strict=False):
        own = Rotation.from_euler("xyz", part.shape.rpy).inv().apply(body.surface_velocity)
        geom.set("surfacevel", " ".join(map(repr, [*own.tolist(), 0, 0, 0])))


def _add_robot(root: Element, robot: RobotSetup, fuse: bool, implicit: bool) -> None:
    model, base = robot.model, robot.model.frame_names[0]
    position, orientation = (robot.q[:3], robot.q[3:7]) if model.floating else (robot.position, robot.orientation)
    place = {"pos": position, "quat": np.roll(orientation, 1)}
    elements = {base: add(root.find("worldbody"), "body", name=f"{robot.name}/{base}", **place)}
    if model.floating:
        add(elements[base], "freejoint", name=robot.name)
    for joint in joints_of(model):
        name = f"{robot.name}/{joint.child}"
        elements[joint.child] = add(elements[joint.parent], "body", name=name, pos=joint.xyz, euler=joint.rpy)
        if joint.kind != "fixed":
            _add_joint(root, elements[joint.child], robot, joint, implicit)
    for link, element in elements.items():
        _fill(root, element, model.link(link), conaffinity=int(robot.self_collision))
        for geom in element.findall("geom"):
            _add_turning_friction(root, geom, robot.surfaces[link])
    if robot.self_collision:
        _exclude_pairs(root.find("contact"), robot, fuse)


def _exclude_pairs(contact: Element, robot: RobotSetup, fuse: bool) -> None:
    """MuJoCo excludes whole bodies. Where only some of two fused bodies' links are excluded, the rest are listed."""
    model = robot.model
    body_of, neighbours = rigid_bodies(model)
    between = defaultdict(list)
    for a, b in itertools.combinations([link for link in body_of if model.link(link).shapes], 2):
        if body_of[a] != body_of[b]:
            kept = {a, b} not in robot.excluded and {body_of[a], body_of[b]} not in neighbours
            between[tuple(sorted((body_of[a], body_of[b]))) if fuse else (a, b)].append((a, b, kept))
    for (one, other), pairs in between.items():
        if not all(kept for _, _, kept in pairs):
            add(contact, "exclude", body1=f"{robot.name}/{one}", body2=f"{robot.name}/{other}")
            for a, b in [(a, b) for a, b, kept in pairs if kept]:
                for i, j in np.ndindex(len(model.link(a).shapes), len(model.link(b).shapes)):
                    add(contact, "pair", geom1=f"{robot.name}/{a}#{i}", geom2=f"{robot.name}/{b}#{j}")


def rigid_bodies(model: ts.Model) -> tuple[dict[str, str], list[set[str]]]:
    """Each link's rigid body, and the neighbours that torsor lets pass: a body and the nearest above that has shapes.

    A body goes by the name of its first link. MuJoCo alone would pass over only a parent that moves.
    """
    base = model.frame_names[0]
    body_of, parent_of = {base: base}, {}
    for joint in joints_of(model):
        body_of[joint.child] = body_of[joint.parent] if joint.kind == "fixed" else joint.child
        if joint.kind != "fixed":
            parent_of[joint.child] = body_of[joint.parent]
    shaped = {body for link, body in body_of.items() if model.link(link).shapes}
    pairs = []
    for body, above in parent_of.items():
        while above not in shaped and above in parent_of:
            above = parent_of[above]
        if {body, above} <= shaped:
            pairs.append({above, body})
    return body_of, pairs


def _add_joint(root: Element, body: Element, robot: RobotSetup, joint: Joint, implicit: bool) -> None:
    name, kind = f"{robot.name}/{joint.name}", "slide" if joint.kind == "prismatic" else "hinge"
    common = {
        "name": name,
        "type": kind,
        "axis": joint.axis,
        "frictionloss": joint.friction,
        "armature": joint.armature,
        "stiffness": joint.stiffness,
        "springref": joint.rest,
    }
    if joint.mimic:
        add(body, "joint", **common, damping=joint.damping)
        rule = {"joint1": name, "joint2": f"{robot.name}/{joint.mimic}"}
        add(root.find("equality"), "joint", **rule, polycoef=[joint.offset, joint.multiplier, 0, 0, 0], **STIFF)
        return
    index = robot.model.v_index(joint.name).start
    inside, outside = (robot.kd[index], 0) if implicit else (0, robot.kd[index])
    limits = {"range": [joint.lower, joint.upper]} if math.isfinite(joint.upper - joint.lower) else {}
    add(body, "joint", **common, damping=joint.damping + outside, **limits)
    effort = {"forcerange": [-joint.effort, joint.effort]} if math.isfinite(joint.effort) else {}
    law = {"gainprm": robot.kp[index] or 1, "biastype": "affine", "biasprm": [0, -robot.kp[index], -inside]}
    add(root.find("actuator"), "general", name=name, joint=name, **law, **effort)  # without kp, a torque


def _fill(root: Element, body: Element, solid: Solid | Link, **filters: int) -> None:
    if solid.mass:
        moments, axes = np.linalg.eigh(solid.inertia)
        quaternion = np.roll(Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat(), 1)
        add(body, "inertial", mass=solid.mass, pos=solid.com, diaginertia=moments, quat=quaternion)
    shapes = solid.shapes if isinstance(solid, Link) else convex_shapes(solid)
    for number, shape in enumerate(shapes):
        attributes = {"pos": shape.xyz, "euler": shape.rpy} | _geometry(root.find("asset"), shape) | filters
        add(body, "geom", name=f"{body.get('name')}#{number}", **attributes)


def _height_field(assets: Element, field: ts.HeightField) -> dict[str, object]:
    """MuJoCo lists heights as a picture does, from 0 to 1, over a base."""
    heights = read_heights(field)
    size = [field.size[0] / 2, field.size[1] / 2, np.ptp(heights) or 1, max(field.size) / 10]
    grid = {"nrow": heights.shape[1], "ncol": heights.shape[0], "elevation": heights.T[::-1]}
    asset = add(assets, "hfield", name=f"field{len(assets)}", size=size, **grid)
    lowest = field.xyz + Rotation.from_euler("xyz", field.rpy).apply([0, 0, heights.min()])
    return {"type": "hfield", "hfield": asset.get("name"), "pos": lowest}


def _geometry(assets: Element, shape: Shape) -> dict[str, object]:
    kind = type(shape).__name__.lower()
    match shape:
        case ts.Sphere():
            return {"type": kind, "size": shape.radius}
        case ts.Box():
            return {"type": kind, "size": np.array(shape.size) / 2}
        case ts.Capsule() | ts.Cylinder():
            return {"type": kind, "size": [shape.radius, shape.length / 2]}
        case ts.Ellipsoid():
            return {"type": kind, "size": shape.radii}
        case ts.HeightField():
            return _height_field(assets, shape)
        case ts.Mesh():
            source = {"file": shape.file} if shape.file else {"vertex": shape.vertices}
            mesh = add(assets, "mesh", name=f"mesh{len(assets)}", scale=shape.scale, **source)
            return {"type": kind, "mesh": mesh.get("name")}
    return {"type": "plane", "size": [0, 0, 1]}
