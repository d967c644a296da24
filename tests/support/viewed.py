"""A green bob on a level arm, and a blue ball on the ground, under names that a page must not take for markup."""

import torsor as ts
from tests.support.scenery import GROUND, ball

TAG = "<img src=x onerror=alert(1) id=tag>"
HOLDER = "<!--<script>é名"  # with letters that a page might fetch a font for
BOB = "<b id=tag>bob"


def pendulum() -> ts.Model:
    builder = ts.ModelBuilder(TAG)
    builder.add_link(HOLDER, visuals=[ts.Box((0.06, 0.06, 0.8), xyz=(0, 0.2, 0.4))])
    bob = ts.Sphere(0.1, xyz=(0.5, 0, 0), color=(0, 0.8, 0, 1))
    builder.add_link(BOB, mass=2, com=bob.xyz, inertia=0.008, visuals=[bob], shapes=[bob])
    builder.add_joint(TAG, "revolute", HOLDER, BOB, axis=(0, 1, 0), xyz=(0, 0, 0.8), effort=20)
    return builder.build()


def pendulum_scene(**robot) -> ts.Scene:
    bodies = [GROUND, ball(TAG, 0.06, mass=0.5, position=[-0.3, -0.2, 0.06], color=[0, 0, 1])]
    return ts.Scene(body=bodies, robot=[{"name": HOLDER, "model": pendulum(), **robot}], duration=0.5)
