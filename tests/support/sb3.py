"""A stand-in for the base class that the adapter takes from Stable-Baselines3, which needs all of PyTorch."""

import importlib
import sys
from types import SimpleNamespace
from unittest import mock


class Base:
    def __init__(self, num_envs, observation_space, action_space):
        self.num_envs, self.observation_space, self.action_space = num_envs, observation_space, action_space
        self.render_mode = self.get_attr("render_mode")[0]
        self._reset_seeds()

    def _reset_seeds(self):
        self._seeds = [None] * self.num_envs

    def _reset_options(self):
        self._options = [{}] * self.num_envs

    def _get_indices(self, indices):
        return range(self.num_envs) if indices is None else [indices] if isinstance(indices, int) else indices

    def seed(self, seed):
        self._seeds = [seed + k for k in range(self.num_envs)]

    def step(self, actions):
        self.step_async(actions)
        return self.step_wait()


def adapter():
    """`torsor.integrations.sb3`, on the real package if that is installed."""
    importlib.import_module("torsor.integrations.gym")  # or the patch would unload it again
    try:
        return importlib.import_module("torsor.integrations.sb3")
    except ImportError:
        common = SimpleNamespace(vec_env=SimpleNamespace(VecEnv=Base))
        with mock.patch.dict(sys.modules, {"stable_baselines3": SimpleNamespace(), "stable_baselines3.common": common}):
            module = importlib.import_module("torsor.integrations.sb3")
        return sys.modules.setdefault(module.__name__, module)
