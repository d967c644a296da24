"""A scene that runs live, in a real browser. Its numbers are compared with a recording of the same scene."""

import math

import numpy as np
import pytest

import torsor as ts
from tests.support.browser import BLUE, GREEN, numbers, shown, until
from tests.support.scenery import G
from tests.support.viewed import BOB, HOLDER, TAG, pendulum_scene


def saved(visit, ending, folder):
    with visit.page.expect_download() as download:
        visit.page.get_by_role("link", name=ending).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def assert_shows_row(visit, run, row):
    until(lambda: visit.plotted("Velocities"), shown({TAG: run[f"{HOLDER}/v"][row, 0]}).__eq__)
    assert visit.time() == row / 1000
    assert visit.plotted("Energy") == shown({"": run["energy"][row]})
    assert visit.plotted("Positions") == shown({TAG: run[f"{HOLDER}/q"][row, 0]})


def test_it_runs_pauses_steps_resets_and_saves(open_page, tmp_path):
    scene = pendulum_scene()
    run = ts.simulate(scene)
    with ts.show(scene, port=0, duration=0.3, title="swing") as viewer:
        visit = open_page(viewer.url)
        page = visit.page
        assert_shows_row(visit, run, 300)
        page.get_by_role("button", name="Play").wait_for()
        assert visit.plotted("Contact force") == shown({"ground": 0.5 * G, TAG: 0.5 * G})
        page.get_by_role("button", name="Step").click()
        assert_shows_row(visit, run, 301)
        for row in (120, 500):  # in its history, and yet to be simulated
            visit.go_to(row / 1000)
            assert_shows_row(visit, run, row)

        kept = ts.load_recording(saved(visit, ".npz", tmp_path))
        assert kept[f"{HOLDER}/q"].tolist() == run[f"{HOLDER}/q"].tolist()
        assert len(saved(visit, ".csv", tmp_path).read_text("utf-8").splitlines()) == 502
        replay = saved(visit, ".html", tmp_path)

        page.keyboard.press("Space")
        until(lambda: visit.time() > 0.5)
        visit.go_to(0.25)  # while it plays
        page.get_by_role("button", name="Reset").click()
        assert_shows_row(visit, run, 0)
        assert page.locator("#end").text_content() == "/ 0.000 s"
        page.goto(replay.as_uri())
    visit.go_to(0.4)
    assert_shows_row(visit, run, 400)
    assert page.locator("h1").text_content() == "swing"


def test_a_slider_sets_a_control(open_page):
    with ts.show(pendulum_scene(kp=100, kd=20), port=0) as viewer:
        visit = open_page(viewer.url)
        page = visit.page
        until(lambda: visit.time() > 0)
        visit.type(f"{HOLDER}/{TAG} (rad)", "-0.5")

        def imbalance():
            angle = visit.plotted("Positions")[TAG]
            return abs(100 * (-0.5 - angle) + G * math.cos(angle)) + abs(visit.plotted("Velocities")[TAG])

        until(imbalance, lambda torque: torque < 0.02)
        page.mouse.click(*visit.seen(GREEN)[1:])
        facts = visit.facts(f"{HOLDER}/{BOB}")
        assert numbers(facts["Mass"] + facts["Weight"]) == shown([2, 2 * G])
        page.get_by_role("button", name="Reset").click()
        until(lambda: page.get_by_label(f"{HOLDER}/{TAG} (rad)").input_value() == "0")


def test_a_body_that_is_dragged_is_pulled_to_the_pointer(open_page):
    with ts.show(pendulum_scene(kp=100, kd=20), port=0) as viewer:
        visit = open_page(viewer.url)
        page, (_, column, row) = visit.page, visit.seen(BLUE)

        def forces(label):
            return numbers(visit.facts(TAG).get(label, ""))

        page.mouse.move(column, row)
        page.mouse.down()
        page.mouse.move(column - 30, row - 120, steps=2)
        until(lambda: forces("Pull"), pytest.approx([0.5 * G, 0, 0, 0.5 * G], abs=0.2).__eq__)  # it hangs there
        assert forces("Contact force") == [0, 0, 0, 0]
        visit.seen(BLUE, lambda _, *place: math.dist(place, (column - 30, row - 120)) < 40)
        page.mouse.up()
        until(lambda: forces("Contact force")[-1], shown(0.5 * G).__eq__)
        assert forces("Pull") == []


def test_a_run_that_diverges_says_so_and_can_be_saved(open_page, tmp_path):
    scene = ts.Scene(body=[{"name": "rocket", "shape": "sphere", "radius": 0.1, "mass": 1, "force": [1e10, 0, 0]}])
    with ts.show(scene, port=0) as viewer:
        visit = open_page(viewer.url)
        visit.page.get_by_text("body 'rocket' diverged").wait_for()
        visit.page.get_by_role("button", name="Play").wait_for()
        kept = ts.load_recording(saved(visit, ".npz", tmp_path))
    assert kept.interrupted
    np.testing.assert_allclose(kept["rocket/velocity"][:, 0], 1e10 * kept["time"])
