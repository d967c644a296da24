"""What a scene looks like. This is where its meshes are read for display."""

import numpy as np

from torsor.drawing.facts import MASS_COLUMNS, link_masses, mass_row
from torsor.drawing.film import Appearance, Rig
from torsor.drawing.looks import body_color, inertia_box, paint_robot
from torsor.drawing.scenery import Ball, Color, Painter
from torsor.model import Sphere
from torsor.simulation.setup import Setup

_FIXED: Color = (0.66, 0.68, 0.72, 1.0)


def appearance_of(setup: Setup) -> Appearance:
    """A body without a shape is drawn as the box of its inertia."""
    painter, frame = Painter(), len(setup.bodies)
    for index, body in enumerate(setup.bodies):
        color = _FIXED if body.fixed else body_color(index)
        shapes = [*body.visuals] or [part.shape for part in body.parts]
        if not body.fixed and len(shapes) == 1 and isinstance(shapes[0], Sphere):
            shapes = [Ball(**vars(shapes[0]))]
        if not painter.add(index, shapes, color):
            painter.add(index, inertia_box(body.mass, body.com, body.inertia), color)
    for robot in setup.robots:
        paint_robot(painter, robot.model, frame)
        frame += len(robot.model.frame_names)
    rigs = tuple(Rig(each.name, each.model, np.concatenate([each.position, each.orientation])) for each in setup.robots)
    masses = [mass_row(body.mass, body.com, body.inertia) * (not body.fixed) for body in setup.bodies]
    table = np.concatenate([np.reshape(masses, (-1, MASS_COLUMNS)), *(link_masses(rig.model) for rig in rigs)])
    return Appearance(tuple(body.name for body in setup.bodies), rigs, painter.scenery(), tuple(painter.faults), table)
