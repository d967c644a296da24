"""The viewer's server and its arguments."""

import socket
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

import torsor as ts
from tests.support.browser import until
from tests.support.scenery import GROUND, ball
from torsor.view.subjects import viewing_stride


@pytest.fixture(scope="module")
def arm():
    return ts.examples.load("arm")


def test_it_serves_on_loopback_quietly_until_it_is_closed(arm, capsys):
    with ts.show(arm) as viewer:
        address = urlsplit(viewer.url)
        assert viewer._server.host == address.hostname == "127.0.0.1"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(viewer.url) as response:
            assert b"<html" in response.read()
        assert f'<iframe src="{viewer.url}"' in viewer._repr_html_()
        with ts.show(arm) as second:
            assert second.url != viewer.url
    viewer.wait()
    socket.create_server((address.hostname, address.port)).close()  # the port is free again
    assert (repr(viewer), viewer._repr_html_(), *capsys.readouterr()) == ("<Viewer, closed>", None, "", "")


def test_a_port_in_use_is_refused(arm):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ts.TorsorError, match="is in use"):
        ts.show(arm, port=taken.getsockname()[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"port": 70000}, "port must be a whole number from 0 to 65535"),
        ({"host": ""}, "host must be an address"),
        ({"host": "a..b"}, "cannot listen on 'a..b'"),  # malformed, so it is never looked up
        ({"q": [0, 0]}, r"q .*6"),
        ({"subject": 3}, "expected a model, a scene, a recording or a path"),
        ({"subject": ts.Scene(body=[ball()]), "q": [0]}, "q poses a robot"),
        ({"duration": 1}, "duration is for a scene"),
        ({"subject": ts.Scene(), "duration": -1}, "duration"),
        ({"subject": "run.html"}, "open it in a browser"),
        ({"subject": "run.csv"}, r"save the run as \.npz"),
        ({"subject": "missing.npz"}, "cannot read missing.npz"),
    ],
)
def test_bad_input(arm, options, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.show(**{"subject": arm, "port": 0} | options)


def test_a_failure_leaves_the_port_free(arm):
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1]
    with pytest.raises(ts.TorsorError, match="q must"):
        ts.show(arm, q=[0], port=port)
    ts.show(arm, port=port).close()


def fetch(viewer, path="", body=None, **headers):
    """The status and the body."""
    request = urllib.request.Request(viewer.url + path, body and body.encode(), headers)
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read()


def test_it_answers_only_its_own_page():
    with ts.show(ts.Scene(body=[GROUND, ball()]), port=0) as viewer:
        assert fetch(viewer, Host="localhost:9000")[0] == 200  # through a forwarded port
        assert fetch(viewer, Host="elsewhere.invalid")[0] == 403
        assert [fetch(viewer, path)[0] for path in ("run.npz", "run.txt", "pyproject.toml")] == [200, 404, 404]
        assert [fetch(viewer, path, "{}")[0] for path in (viewer._server.site.token, "", "0" * 32)] == [200, 404, 404]


def test_a_bad_request_is_refused_and_harms_nothing():
    with ts.show(ts.Scene(body=[GROUND, ball()]), port=0) as viewer:
        token = viewer._server.site.token
        for body, reason in {
            "{": b"truncated",
            '{"commands": [{"type": "jump"}]}': b"jump",
            '{"commands": [{"type": "set", "slider": 0, "value": 1}]}': b"no slider 0",
            '{"commands": [{"type": "seek", "time": 1e300}]}': b"time",
            '{"drag": {"frame": 0, "point": [0, 0, 0], "target": [0, 0, 1]}}': b"is fixed",
            '{"drag": {"frame": -1, "point": [0, 0, 0], "target": [0, 0, 1]}}': b"no body or link -1",
        }.items():
            status, text = fetch(viewer, token, body)
            assert (status, reason in text) == (400, True), text
        assert fetch(viewer, token, "{}")[0] == 200


def test_a_scene_for_a_saved_page_is_recorded_within_bounded_memory():
    scene = ts.Scene(body=[GROUND, ball(position=[0, 0, 1])], duration=0.1)
    assert viewing_stride(scene) == 1
    assert 36e6 / viewing_stride(scene.with_settings(duration=36e3)) < 300_000


def test_nothing_at_all_can_be_shown(open_page):
    builder = ts.ModelBuilder()
    builder.add_link("alone")
    for subject in (
        builder.build(),
        ts.Scene(),
        ts.Scene.from_model(builder.build()),
        ts.simulate(builder.build(), 0.01),
        ts.simulate(ts.Scene(), 0.001, record_every=5),
    ):
        with ts.show(subject, port=0) as viewer:
            assert viewer.url in repr(viewer)
            visit = open_page(viewer.url, 400, 200)
            until(lambda visit=visit: visit.picture()[70:80].std() > 0.01)  # the floor's grid
            visit.page.goto("about:blank")
