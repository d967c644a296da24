"""A robot to pose, in a real browser."""

import itertools
import math

import numpy as np
import pytest

import torsor as ts
from tests.support.browser import BLUE, GREEN, numbers, patch, shown, until
from tests.support.linkages import four_bar
from tests.support.random_trees import random_model
from tests.support.robots import load_robot
from tests.support.scenery import G
from tests.support.viewed import BOB, TAG, pendulum

LABELS = """[...document.querySelectorAll("#names span")].map((label, k) => ({
  name: label.textContent,
  visible: label.style.visibility !== "hidden" && label.style.translate !== "",
  box: label.getBoundingClientRect().toJSON(),
  dot: ["cx", "cy"].map((name) => Number(document.querySelectorAll("#leaders circle")[k].getAttribute(name))),
}))"""


def assert_torques(visit, expected):
    def read():
        return [numbers(text)[0] for text in visit.page.locator(".gauge").all_text_contents() if text]

    until(read, pytest.approx(expected, rel=5.1e-4, abs=5.1e-5).__eq__)


def test_a_panda_takes_typed_numbers_and_names_its_links(open_page):
    panda = load_robot("panda")
    q = np.clip(panda.neutral(), panda.lower_limits, panda.upper_limits)
    with ts.show(panda, port=0) as viewer:
        visit = open_page(viewer.url)
        page = visit.page
        assert_torques(visit, ts.gravity_forces(panda, q))
        visit.type("panda_joint2 (rad)", "-0.785")
        q[1] = -0.785
        assert_torques(visit, ts.gravity_forces(panda, q))
        assert page.get_by_label("panda_joint2 (rad)").input_value() == "-0.785"

        page.get_by_label("Link names").click()
        labels = until(lambda: page.evaluate(LABELS), lambda labels: all(label["visible"] for label in labels))
        assert sorted(label["name"] for label in labels) == sorted(panda.frame_names)
        for a, b in itertools.permutations([label["box"] for label in labels], 2):
            assert (
                max(a["left"] - b["right"], b["left"] - a["right"], a["top"] - b["bottom"], b["top"] - a["bottom"]) > 0
            )
        for label in labels:
            x, y = label["dot"]
            box = label["box"]
            assert (
                math.dist((x, y), (np.clip(x, box["left"], box["right"]), np.clip(y, box["top"], box["bottom"]))) < 80
            )

        page.mouse.click(*labels[2]["dot"])
        facts, link, joint = visit.facts("panda_link2"), panda.link("panda_link2"), panda.joint("panda_joint2")
        assert numbers(facts["Mass"] + facts["Centre of mass"]) == shown([link.mass, *link.com])
        assert numbers(facts["Ixx, Iyy, Izz"]) == shown(link.inertia.diagonal())
        assert numbers(facts["Ixy, Ixz, Iyz"]) == shown(link.inertia[np.triu_indices(3, 1)])
        assert facts["Joint"] == "panda_joint2, revolute, on panda_link1"
        assert numbers(facts["Limits"] + facts["Joint position"]) == shown([joint.lower, joint.upper, -0.785])
        assert numbers(facts["Holding torque"]) == shown([ts.gravity_forces(panda, q)[1], joint.effort])


def test_a_slider_and_its_box_move_a_joint(open_page):
    with ts.show(pendulum(), port=0) as viewer:
        visit = open_page(viewer.url)
        page, level = visit.page, visit.seen(GREEN)
        box = page.get_by_label(f"{TAG} (rad)")
        page.get_by_text(f"{-G:g} of 20 N m").wait_for()
        page.get_by_role("slider").fill("1.2")
        visit.seen(GREEN, lambda _, column, row: column < level[1] - 30 and row > level[2] + 30)
        assert_torques(visit, [-G * math.cos(1.2)])

        for text, angle in {"-.5": -0.5, "−0,25": -0.25, "1e-1": 0.1, "+7": 7, "-2.": -2}.items():
            box.fill(text)
            box.press("Enter")
            assert_torques(visit, [-G * math.cos(angle)])
            assert float(box.input_value()) == angle
        box.fill("one")
        assert box.get_attribute("aria-invalid") == "true"
        box.press("Escape")
        assert box.input_value() == "-2"

        page.get_by_role("button", name="Reset").click()
        visit.seen(GREEN, lambda *found: found == level)
        page.get_by_label("Link names").click()
        labels = until(lambda: page.evaluate(LABELS), lambda labels: labels[1]["visible"])
        assert (labels[1]["name"], math.dist(labels[1]["dot"], level[1:]) < 5) == (BOB, True)
        assert patch(visit.picture(), BLUE)[0] == 0
        page.get_by_label("Frames").click()
        until(lambda: patch(visit.picture(), BLUE)[0] > 5)  # the z axes
    page.get_by_text("The viewer has stopped").wait_for()


def test_a_link_that_is_posed_below_the_floor_shows(open_page):
    builder = ts.ModelBuilder()
    builder.add_link("post", visuals=[ts.Box((0.05, 0.05, 1), xyz=(-0.3, 0, 0.5))])
    builder.add_link("ball", mass=1, inertia=1, visuals=[ts.Sphere(0.06, xyz=(0, 0, 0.06), color=(0, 0.8, 0, 1))])
    builder.add_joint("lift", "prismatic", "post", "ball", axis=(0, 0, 1))
    with ts.show(builder.build(), port=0) as viewer:
        visit = open_page(viewer.url)
        above = visit.seen(GREEN)
        visit.type("lift (m)", "-0.13")  # all of it
        visit.seen(GREEN, lambda count, _, row: count > 0.7 * above[0] and row > above[2] + 20)


def test_every_kind_of_joint_gets_sliders_that_start_at_q(open_page):
    for seed in range(3):
        model = random_model(seed)
        q = model.random_configuration(seed)
        with ts.show(model, q=q, port=0) as viewer:
            visit = open_page(viewer.url, 400, 200)
            assert_torques(visit, ts.gravity_forces(model, q)[6 * model.floating :])
            values = [float(box.input_value()) for box in visit.page.locator(".slider .number").all()]
            assert values == shown(ts.difference(model, model.neutral(), q)[6 * model.floating :])


def test_the_other_joints_of_a_loop_follow_the_one_that_is_moved(open_page):
    linkage = four_bar()
    with ts.show(linkage.model, q=linkage.q_at(1.0), port=0) as viewer:
        visit = open_page(viewer.url, 400, 200)
        visit.type("drive (rad)", "1.5")
        assert_torques(visit, ts.gravity_forces(linkage.model, linkage.q_at(1.5)))
