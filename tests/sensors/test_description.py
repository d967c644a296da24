"""What a `[[sensor]]` and `add_sensor` accept."""

import pickle

import pytest

import torsor as ts

BALL = {"name": "ball", "shape": "sphere", "radius": 0.1}


def arm_with_sensors():
    builder = ts.ModelBuilder.from_model(ts.examples.load("arm"))
    builder.add_sensor("imu", "gyro", frame="tool")
    builder.add_sensor("encoder", "jointpos", joint=ts.examples.load("arm").joint_names[0])
    return builder.build()


def names(scene):
    return [sensor.name for sensor in scene._setup.sensors]


def test_a_models_sensors_keep_their_names_unless_two_have_the_same():
    model = arm_with_sensors()
    assert names(ts.Scene.from_model(pickle.loads(pickle.dumps(model)), dt=0.002)) == ["imu", "encoder"]
    two = ts.Scene(robot=[{"name": name, "model": model} for name in "ab"])
    assert names(two) == ["a/imu", "a/encoder", "b/imu", "b/encoder"]
    assert names(ts.Scene.from_model(model.with_locked({model.joint_names[0]: 0.1}))) == ["imu"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "giro", "frame": "ball"}, "did you mean 'gyro'"),
        ({"frame": "ball"}, "no kind"),
        ({"kind": "gyro"}, "needs the name of a frame"),
        ({"kind": "gyro", "frame": "arm/tol"}, "did you mean 'arm/tool'"),
        ({"kind": "gyro", "frame": "ball", "reference": "arm/tool"}, "'gyro' has no reference"),
        ({"kind": "position", "frame": "ball", "reference_rpy": (0, 0, 1)}, "but no reference"),
        ({"kind": "gyro", "frame": "ball", "rpy": (0, 0, 1), "orientation": (0, 0, 0, 1)}, "keep one"),
        ({"kind": "gyro", "frame": "ball", "cutoff": 0}, "cutoff must be positive"),
        ({"kind": "touch", "frame": "ball", "zone": {"shape": "plane"}}, "zone must be a sphere"),
        ({"kind": "rays", "frame": "ball", "directions": [(0, 0, 1), (0, 0, 0)]}, "must not be zero"),
        ({"kind": "rays", "frame": "ball", "directions": [(0, 0, 1)] * 2, "origins": [(0, 0, 0)] * 3}, "3 origins"),
        ({"kind": "rays", "frame": "ball", "ignore": "bal"}, "did you mean 'ball'"),
        ({"kind": "jointpos", "joint": "elbow"}, "ROBOT/JOINT"),
        ({"kind": "jointpos", "joint": "arm/knee"}, "unknown joint"),
        ({"kind": "ballquat", "joint": "arm/elbow"}, "is for 'spherical'"),
    ],
)
def test_a_faulty_sensor_is_named(fields, message):
    with pytest.raises(ts.TorsorError, match=f"sensor 'it'.*{message}"):
        ts.Scene(body=[BALL], robot=[{"name": "arm", "model": arm_with_sensors()}], sensor=[{"name": "it", **fields}])


def test_a_model_refuses_a_sensor_on_a_link_that_it_lacks():
    builder = ts.ModelBuilder.from_model(ts.examples.load("arm"))
    builder.add_sensor("imu", "gyro", frame="tol")
    with pytest.raises(ts.ModelError, match="sensor 'imu': unknown link 'tol'"):
        builder.build()
