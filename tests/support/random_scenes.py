"""Seeded scenes of mixed shapes, terrain and limp robots, and the mirror image of any of them."""

import functools

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts

MIRROR = np.array([1.0, -1.0, 1.0])  # in the plane y = 0. Rotations and spins are axial, and take -MIRROR
SIZE = 0.1


def random_body(rng, name, position, speed, restitution=0.0):
    """Each shape is its own mirror image."""
    a, b, c = SIZE * rng.uniform(0.5, 1.5, 3)
    shapes = [
        {"shape": "sphere", "radius": a / 2},
        {"shape": "box", "size": [a, b, c]},
        {"shape": "capsule", "radius": a / 4, "length": b},
        {"shape": "cylinder", "radius": a / 2, "length": b},
        {"shape": "ellipsoid", "radii": [a / 2, b / 2, c / 2]},
        {
            "shape": "mesh",
            "vertices": [[a / 2, 0, -c / 3], [-a / 2, b / 2, -c / 3], [-a / 2, -b / 2, -c / 3], [0, 0, c / 2]],
        },
    ]
    surface = {"friction": rng.uniform(0.1, 1), "restitution": restitution * rng.random()}
    if rng.random() < 0.3:
        surface |= {"torsional_friction": 0.05 * a * rng.random(), "rolling_friction": 0.02 * a * rng.random()}
    motion = {"velocity": rng.normal(0, speed, 3), "angular_velocity": rng.normal(0, 5, 3)}
    pose = {"position": np.asarray(position, float), "orientation": Rotation.random(random_state=rng).as_quat()}
    return (
        {"name": name, "mass": 10 ** rng.uniform(-1, 1)} | shapes[rng.integers(len(shapes))] | surface | motion | pose
    )


def lattice(rng, count, pitch=2.7 * SIZE):
    """Places around the origin at which no two of these bodies overlap."""
    cells = np.array(list(np.ndindex(2, 2, 3))) - [0.5, 0.5, 1]
    return pitch * cells[rng.permutation(len(cells))[:count]]


@functools.cache
def snake():
    """Five links whose hinges are about y and z in turn, so that it can curl up and touch itself."""
    builder, length = ts.ModelBuilder("snake"), 1.2 * SIZE
    for k in range(5):
        rod = ts.Capsule(0.02, length - 0.04, xyz=(length / 2, 0, 0), rpy=(0, np.pi / 2, 0))
        builder.add_link(f"link{k}", mass=0.3, com=(length / 2, 0, 0), inertia=[1e-4, 4e-4, 4e-4], shapes=[rod])
        if k:
            place = {"xyz": (length, 0, 0), "axis": (0, 0, 1) if k == 1 else (0, 1, 0), "lower": -2.7, "upper": 2.7}
            builder.add_joint(f"hinge{k}", "revolute", f"link{k - 1}", f"link{k}", **place)
    return builder.build(floating=True)


def random_snake(rng, position):
    q = np.concatenate([position, Rotation.random(random_state=rng).as_quat(), [0], rng.uniform(1, 1.5, 3)])
    v = np.concatenate([rng.normal(0, 1, 6), [rng.normal()], rng.uniform(4, 8, 3)])
    return {"name": "snake", "model": snake(), "q": q, "v": v, "self_collision": True}


def rough_ground(rng):
    """A height field. Its cells are cut along one diagonal, so its mirror image is given as triangles."""
    return {"name": "ground", "shape": "heightfield", "size": [4, 4], "heights": rng.uniform(0, 0.06, (17, 17))}


def as_triangles(field):
    heights, (rows, columns) = field["heights"], field["heights"].shape
    x, y = (np.linspace(-edge / 2, edge / 2, count) for edge, count in zip(field["size"], heights.shape, strict=True))
    vertices = np.stack([*np.meshgrid(x, y, indexing="ij"), heights], axis=-1).reshape(-1, 3)
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    faces = np.vstack([first + np.array([0, columns, columns + 1]), first + np.array([0, columns + 1, 1])])
    return {"name": field["name"], "shape": "mesh", "vertices": vertices, "faces": faces, "fixed": True}


def mirrored_snake_state(q, v):
    hinges = np.array([-1.0, 1, 1, 1])
    return q * np.concatenate([MIRROR, -MIRROR, [1], hinges]), v * np.concatenate([-MIRROR, MIRROR, hinges])


def mirrored(entry):
    if "model" in entry:
        q, v = mirrored_snake_state(entry["q"], entry["v"])
        return entry | {"q": q, "v": v}
    if "faces" in entry:
        return entry | {"vertices": entry["vertices"] * MIRROR, "faces": entry["faces"][:, ::-1]}
    signs = {"position": MIRROR, "velocity": MIRROR, "angular_velocity": -MIRROR, "orientation": np.append(-MIRROR, 1)}
    return entry | {key: entry[key] * sign for key, sign in signs.items() if key in entry}
