"""Meshes, height fields and materials. A mesh's file is read here only if its vertices have to be changed."""

import io

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError
from torsor.core.files import read_bytes
from torsor.formats.meshes import read_mesh
from torsor.formats.mjcf.builtin_meshes import builtin_vertices
from torsor.formats.mjcf.document import Document
from torsor.formats.mjcf.inventory import located
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.poses import ORIGIN, Pose, rotation_of_quaternion
from torsor.formats.mjcf.values import Attributes, Numbers, numbers_in
from torsor.model.shapes import HeightField, Mesh

Color = tuple[float, float, float, float]

_GREY = (0.5, 0.5, 0.5, 1.0)
_MOST_HEIGHTS = 1 << 24


def mesh_of(asset: Attributes, document: Document) -> tuple[Mesh, Pose]:
    """The mesh, and its pose in a geom. MuJoCo takes its vertices into the reference frame, and then scales them."""
    x, y, z = scale = asset.vector("scale", (1, 1, 1))
    rotation = rotation_of_quaternion(asset, "refquat", asset.vector("refquat", (1, 0, 0, 0)))
    pose = Pose(rotation, np.array(asset.vector("refpos"))).inverse()
    with located(asset):
        if asset.text("file"):
            mesh = Mesh(document.path_of(asset.element), (x, y, z), collide="hull")
        else:
            vertices, faces = (builtin_vertices(asset), None) if asset.has("builtin") else _listed_mesh(asset)
            mesh = Mesh(scale=(x, y, z), vertices=vertices, faces=faces, collide="hull")
        if x == y == z or np.array_equal(rotation, ORIGIN.rotation):
            return mesh, Pose(pose.rotation, pose.position * scale)
        points, triangles = read_mesh(Mesh(mesh.file, vertices=mesh.vertices, faces=mesh.faces))
        points = points @ rotation + pose.position
        return Mesh(scale=(x, y, z), vertices=points, faces=triangles, collide="hull"), ORIGIN


def _listed_mesh(asset: Attributes) -> tuple[Array, Array | None]:
    vertices, faces = (np.array(numbers_in(asset.element, attribute)) for attribute in ("vertex", "face"))
    if len(vertices) % 3 or len(vertices) < 12:
        raise asset.fault("vertex", "must be three numbers for each of four or more vertices, if there is no file")
    if len(faces) % 3 or (faces % 1).any() or (np.abs(faces) > len(vertices)).any():
        raise asset.fault("face", "must be three indices of vertices for each triangle")
    return vertices.reshape(-1, 3), faces.astype(int).reshape(-1, 3) if len(faces) else None


def heightfield_of(asset: Attributes, document: Document) -> HeightField:
    """MuJoCo stretches the heights to reach from 0 to the third size."""
    asset.require("size")
    half_x, half_y, top, _ = asset.vector("size", (0,) * 4)
    with located(asset):
        rows = _file_rows(document.path_of(asset.element)) if asset.text("file") else _listed_rows(asset)
        return HeightField((2 * half_x, 2 * half_y), (rows - rows.min()).T * (top / (np.ptp(rows) or 1)))


def _listed_rows(asset: Attributes) -> Array:
    """From the least y to the greatest. The file lists them as they are seen from above."""
    shape, heights = (asset.integer("nrow"), asset.integer("ncol")), numbers_in(asset.element, "elevation")
    if min(shape) < 2 or shape[0] * shape[1] > _MOST_HEIGHTS:
        raise asset.error(
            f"<hfield> needs a file, or nrow and ncol of 2 or more, for {_MOST_HEIGHTS:,} heights at most"
        )
    if heights and len(heights) != shape[0] * shape[1]:
        raise asset.fault("elevation", f"must be {shape[0] * shape[1]:,} numbers, nrow times ncol")
    return np.reshape(heights, shape)[::-1] if heights else np.zeros(shape)


def _file_rows(path: str) -> Array:
    data = read_bytes(path)
    if not data.startswith(b"\x89PNG"):
        rows, columns = (int.from_bytes(data[start : start + 4], "little") for start in (0, 4))
        if min(rows, columns) < 2 or len(data) != 8 + 4 * rows * columns:
            raise FileError(f"{path} is neither a PNG image nor a height field in MuJoCo's binary format")
        return np.frombuffer(data, "<f4", offset=8).reshape(rows, columns).astype(float)
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data))
        # MuJoCo keeps 8 bits of grey, and of a coloured image the red.
        pixels = np.asarray(image) // 256 if image.mode.startswith("I") else np.asarray(image.convert("RGB"))[..., 0]
    except Exception as error:  # Pillow has many errors for damaged data
        raise FileError(f"{path} is not a valid PNG image ({error})") from None
    return pixels[::-1].astype(float)


def color_of(geom: Item, mesh: Attributes | None) -> Color | None:
    """Its own, or else its material's. No image is read; a generated texture gives its first colour."""
    rgba: Numbers = geom.numbers("rgba", _GREY)
    name = geom.text("material") or (mesh.text("material") if mesh else "")
    if rgba == _GREY:
        if (material := geom.document.find_asset("material", name)) is None:
            return None
        rgba = material.numbers("rgba", (1, 1, 1, 1))
        if texture := geom.document.find_asset("texture", material.text("texture")):
            rgba = tuple(np.multiply(rgba, (*texture.vector("rgb1", (0.8, 0.8, 0.8)), 1)))
    red, green, blue, opacity = np.clip(rgba, 0, 1).tolist()
    return red, green, blue, opacity
