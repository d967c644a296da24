"""A scenery as an array of pixels, drawn on the CPU, so that it needs no display and no browser.

Triangles are rasterised in homogeneous coordinates (Olano and Greer), which needs no clipping. With the corners a, b, c
in the camera's frame and a pixel's ray d = (x, y, 1), write d = α a + β b + γ c. The ray meets the triangle if none of

    α = d · (b × c) / D,    β = d · (c × a) / D,    γ = d · (a × b) / D,    D = a · (b × c)

is negative, and does so at the depth 1 / (α + β + γ). A second view, from the sun, says what lies in shadow.
"""

import math
from typing import Any

import numpy as np

from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.memory import Memory
from torsor.compiler.notation import Record, Span, inline, procedure
from torsor.compiler.scalar import Truth, clip, floor
from torsor.compiler.unit import Unit
from torsor.core.arrays import Array
from torsor.drawing.framing import FIELD_OF_VIEW, TO_SUN, Framing
from torsor.drawing.scenery import BACKGROUND, PLANE, Scenery
from torsor.spatial import quaternion_to_matrix
from torsor.spatial.vectors import Mat3, Vec3

Pixels = np.ndarray[Any, np.dtype[np.uint8]]

_SHADOW_PIXELS = 384  # a side
_SHADOW_REACH = 2.0  # radii of the framing, around the middle of the picture
_SUN_DISTANCE = 100.0  # likewise
_SHADOW_BIAS = 2.5  # pixels of the sun's view. With less, a sloping face shades itself in stripes
_AMBIENT, _SUNLIGHT, _HEADLIGHT = 0.45, 0.45, 0.15
_DARKER_CELL = 0.94
_HAZE = 30.0  # radii of the framing: the distance at which half of a plane's colour has faded
_LEAST_OPACITY = 0.5  # what is more transparent is left out, and the rest is drawn opaque


class Part(Record):
    shape: Mat3  # its rotation times its scales
    position: Vec3
    color: Vec3
    first_vertex: int
    end_vertex: int
    first_face: int
    end_face: int


class Face(Record):
    a: int
    b: int
    c: int


class Ground(Record):
    axes: Mat3  # its rows; the last is the normal
    position: Vec3
    color: Vec3


class Sample(Record):
    """What a pixel sees."""

    nearness: float  # 1 / depth, and 0 for nothing
    normal: Vec3  # in the camera's frame, of any length
    part: int


class Camera(Record):
    axes: Mat3  # its rows: right, down and forward
    position: Vec3
    focal_length: float  # in pixels
    width: int
    height: int
    samples: Span[Sample]


class Studio(Record):
    parts: Span[Part]
    vertices: Span[Vec3]
    faces: Span[Face]
    grounds: Span[Ground]
    is_ground_solid: bool
    cell: float
    radius: float
    corners: Span[Vec3]  # work space: one part's vertices in a camera's frame
    eye: Camera
    sun: Camera
    colors: Span[Vec3]  # of the pixels, from 0 to 255


def _ray(camera: Camera, column: int, row: int) -> Vec3:
    x, y = column + 0.5 - camera.width * 0.5, row + 0.5 - camera.height * 0.5
    return Vec3(x / camera.focal_length, y / camera.focal_length, 1)


def _is_out_of_sight(camera: Camera, a: Vec3, b: Vec3, c: Vec3) -> Truth:
    """Whether all three are beyond one side of the picture."""
    x, y, f = camera.width * 0.5, camera.height * 0.5, camera.focal_length
    found: Truth = False
    for side in (Vec3(f, 0, -x), Vec3(-f, 0, -x), Vec3(0, f, -y), Vec3(0, -f, -y)):
        found = found | ((side.dot(a) > 0) & (side.dot(b) > 0) & (side.dot(c) > 0))
    return found


@inline
def _pixels_between(camera: Camera, size: int, first: float, second: float, third: float) -> tuple[int, int]:
    """The columns or rows whose middles lie between these slopes."""
    low, high = min(first, second, third) * camera.focal_length, max(first, second, third) * camera.focal_length
    return int(clip(low + size * 0.5 + 0.5, 0, float(size))), int(clip(high + size * 0.5 + 0.5, 0, float(size)))


@inline
def _draw_triangle(camera: Camera, part: int, a: Vec3, b: Vec3, c: Vec3) -> None:
    left, right, top, bottom, normal = 0, camera.width, 0, camera.height, (b - a).cross(c - a)
    if min(a.z, b.z, c.z) > 0:
        left, right = _pixels_between(camera, camera.width, a.x / a.z, b.x / b.z, c.x / c.z)
        top, bottom = _pixels_between(camera, camera.height, a.y / a.z, b.y / b.z, c.y / c.z)
    to_weights = Mat3((b.cross(c), c.cross(a), a.cross(b))) * (1 / a.dot(normal))
    for row in range(top, bottom):
        for column in range(left, right):
            weights, sample = to_weights @ _ray(camera, column, row), camera.samples[row * camera.width + column]
            nearness = weights.x + weights.y + weights.z
            if min(weights.x, weights.y, weights.z) >= 0 and nearness > sample.nearness:
                sample.nearness, sample.normal, sample.part = nearness, normal, part


@procedure
def _rasterise(studio: Studio, camera: Camera) -> None:
    for sample in camera.samples:
        sample.nearness = 0
    for index, part in enumerate(studio.parts):
        shape, position = camera.axes @ part.shape, camera.axes @ (part.position - camera.position)
        for k, vertex in enumerate(studio.vertices[part.first_vertex : part.end_vertex]):
            studio.corners[k] = position + shape @ vertex
        for face in studio.faces[part.first_face : part.end_face]:
            a, b, c = studio.corners[face.a], studio.corners[face.b], studio.corners[face.c]
            if not _is_out_of_sight(camera, a, b, c):
                _draw_triangle(camera, index, a, b, c)


@inline
def _is_in_shadow(sun: Camera, point: Vec3, normal: Vec3) -> bool:
    seen = sun.axes @ (point - sun.position)
    seen += sun.axes @ normal * (_SHADOW_BIAS * seen.z / sun.focal_length)
    x, y = seen.x / seen.z * sun.focal_length + sun.width * 0.5, seen.y / seen.z * sun.focal_length + sun.height * 0.5
    if not (seen.z > 0 and x > 0 and x < sun.width and y > 0 and y < sun.height):
        return False
    return bool(sun.samples[int(y) * sun.width + int(x)].nearness * seen.z > 1)


@inline
def _color_seen(studio: Studio, sample: Sample, ray: Vec3) -> Vec3:
    """`ray` is in world axes."""
    eye, depth, haze, sky = studio.eye, math.inf, 1.0, Vec3(*BACKGROUND)
    color, normal = sky * 1.0, ray * 1.0
    if sample.nearness > 0:
        depth, haze, color, normal = (
            1 / sample.nearness,
            0.0,
            studio.parts[sample.part].color,
            eye.axes.T @ sample.normal,
        )
    for ground in studio.grounds[: len(studio.grounds) if studio.is_ground_solid or sample.nearness == 0 else 0]:
        origin, direction = ground.axes @ (eye.position - ground.position), ground.axes @ ray
        if (distance := -origin.z / direction.z) > 0 and distance < depth:
            cell = (origin + direction * distance) * (1 / studio.cell)
            half = (floor(cell.x) + floor(cell.y)) * 0.5
            depth, haze = distance, distance / (distance + _HAZE * studio.radius)
            color, normal = ground.color * (_DARKER_CELL if half > floor(half) else 1.0), Vec3(*ground.axes.rows[2])
    if not haze < 1:
        return sky * 1.0
    normal = normal * ((1.0 if normal.dot(ray) < 0 else -1.0) / normal.norm())
    sunlight = 0.0 if _is_in_shadow(studio.sun, eye.position + ray * depth, normal) else normal.dot(Vec3(*TO_SUN))
    light = _AMBIENT + _SUNLIGHT * max(sunlight, 0.0) - _HEADLIGHT * normal.dot(ray) / ray.norm()
    lit: Vec3 = color * (min(light, 1.0) * (1 - haze)) + sky * haze
    return lit


@procedure
def draw(studio: Studio) -> None:
    eye = studio.eye
    _rasterise(studio, studio.sun)
    _rasterise(studio, eye)
    for row in range(eye.height):
        for column in range(eye.width):
            at = row * eye.width + column
            studio.colors[at] = _color_seen(studio, eye.samples[at], eye.axes.T @ _ray(eye, column, row)) * 255


DRAW = Unit(draw)


class Photographer:
    """It looks at a scenery as the viewer first does. Only one thread may use it at a time."""

    def __init__(self, scenery: Scenery, framing: Framing, width: int, height: int) -> None:
        self._scenery, self._framing, self._shape = scenery, framing, (height, width, 3)
        self._build, self._studio = DRAW.build(Format()), (studio := Memory(Studio, single=True))
        self._drawn = drawn = (scenery.meshes != PLANE) & (scenery.colors[:, 3] >= _LEAST_OPACITY)
        (self._parts,) = (parts,) = studio.new_spans("parts", int(drawn.sum()))
        sizes, ends = scenery.sizes[scenery.meshes[drawn]], np.cumsum(scenery.sizes, axis=0)[scenery.meshes[drawn]]
        (parts["first_vertex"], parts["first_face"]), (parts["end_vertex"], parts["end_face"]) = (
            (ends - sizes).T,
            ends.T,
        )
        parts["color"] = scenery.colors[drawn, :3].clip(0, 1)
        studio.attach("vertices", np.ascontiguousarray(scenery.vertices, np.float64))
        studio.attach("faces", np.ascontiguousarray(scenery.faces, np.int64).reshape(-1).view(single_dtype(Face)))
        studio.new_spans("corners", int(sizes[:, 0].max(initial=0)))
        (grounds,) = studio.new_spans("grounds", len(framing.grounds))
        grounds["axes"] = quaternion_to_matrix(framing.grounds[:, 3:7]).swapaxes(1, 2)
        grounds["position"], grounds["color"] = framing.grounds[:, :3], framing.grounds[:, 7:]
        studio["is_ground_solid"], studio["radius"] = framing.solid_ground, framing.radius
        studio["cell"] = 2.0 ** round(math.log2(framing.radius / 2))
        (self._colors,) = studio.new_spans("colors", width * height)
        self._offsets = {"eye": framing.camera - framing.centre}
        self._offsets["sun"] = np.multiply(TO_SUN, _SUN_DISTANCE * framing.radius)
        self._set_up("eye", width, height, min(width, height) / 2 / math.tan(FIELD_OF_VIEW / 2))
        self._set_up("sun", _SHADOW_PIXELS, _SHADOW_PIXELS, _SHADOW_PIXELS / 2 * _SUN_DISTANCE / _SHADOW_REACH)

    def _set_up(self, camera: str, width: int, height: int, focal_length: float) -> None:
        forward = -self._offsets[camera] / np.linalg.norm(self._offsets[camera])
        right = np.cross(forward, (0, 0, 1)) / math.hypot(*forward[:2])
        fields = {"axes": [right, np.cross(forward, right), forward], "focal_length": focal_length}
        for field, value in (fields | {"width": width, "height": height}).items():
            self._studio[f"{camera}.{field}"] = value
        self._studio.new_spans(f"{camera}.samples", width * height)

    def picture(self, frame_poses: Array, centre: Array) -> Pixels:
        """(height, width, 3), with the frames at these poses, (frames, 7), and `centre` in the middle."""
        poses = self._scenery.placed(frame_poses)[self._drawn]
        self._parts["shape"] = quaternion_to_matrix(poses[:, 3:]) * self._scenery.scales[self._drawn, None]
        self._parts["position"] = poses[:, :3]
        for camera, offset in self._offsets.items():
            self._studio[f"{camera}.position"] = centre + offset
        self._build.run(draw, self._studio)
        pixels: Pixels = self._colors.astype(np.uint8).reshape(self._shape)
        return pixels
