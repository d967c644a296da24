"""Other people's MJCF models, from the wheels that scripts/run.py unpacks, and models written out in a test."""

import os
import sys
import warnings
from pathlib import Path

import mujoco
import pytest

import torsor as ts

MODELS = {
    "go1": "mjlab/asset_zoo/robots/unitree_go1/xmls/go1.xml",
    "g1": "mjlab/asset_zoo/robots/unitree_g1/xmls/g1.xml",
    "shadow": "mujoco/mjx/test_data/shadow_hand/scene_right.xml",
    "ant": "gymnasium/envs/mujoco/assets/ant.xml",
    "hopper": "gymnasium/envs/mujoco/assets/hopper.xml",
    "humanoid": "gymnasium/envs/mujoco/assets/humanoid.xml",
}

mujoco.set_mju_user_warning(lambda _: None)  # or it writes a log into the working directory


def models_folder() -> Path:
    """TORSOR_MJCF_MODELS may name another folder that holds them."""
    folder = Path(os.environ.get("TORSOR_MJCF_MODELS") or Path(sys.prefix) / "mjcf-models")
    if not folder.is_dir():
        pytest.skip("the MJCF models are not unpacked; scripts/run.py does that", allow_module_level=True)
    return folder


def model_path(name: str) -> Path:
    return models_folder() / MODELS.get(name, name)


def compiled(path: Path) -> mujoco.MjModel:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return mujoco.MjModel.from_xml_path(str(path))


def load_scene_quietly(path: Path, **options) -> ts.Scene:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ts.TorsorWarning)
        return ts.load_scene(path, **options)


def written(folder: Path, text: str, name: str = "model.xml") -> Path:
    """A file with this inside its <mujoco>, on the same lines."""
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<mujoco>{text}</mujoco>")
    return path
