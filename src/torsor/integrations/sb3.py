"""Any scene as a `VecEnv` of Stable-Baselines3."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.integrations.gym import VectorEnv
from torsor.model import Model
from torsor.simulation.scene import Scene
from torsor.simulation.worlds.start import Flags

try:
    from stable_baselines3.common import vec_env
except ImportError as error:
    raise ImportError("this needs Stable-Baselines3; run `pip install '.[sb3]'` in torsor's clone") from error

__all__ = ["VecEnv"]
__dir__ = __all__.copy

_Chosen = int | Iterable[int] | None


class VecEnv(vec_env.VecEnv):  # type: ignore[misc,unused-ignore]
    """It takes the arguments of a `VectorEnv`, which it holds as `env`, but for `autoreset_mode`.

    The worlds share that one object, so its attributes and methods serve all of them.
    """

    def __init__(self, scene: Scene | Model, num_envs: int, **options: Any) -> None:
        if "autoreset_mode" in options:
            raise TorsorError("Stable-Baselines3 resets in the step that ends an episode; leave autoreset_mode out")
        self.env = env = VectorEnv(scene, num_envs, autoreset_mode="SameStep", **options)
        self._actions: Any = None
        super().__init__(num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Array:
        observations, _ = self.env.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Flags, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        ended, timed_out = terminated | truncated, truncated & ~terminated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": each} for each in timed_out.tolist()]
        for k in ended.nonzero()[0]:
            infos[k]["terminal_observation"] = info["final_obs"][k]
            infos[k]["diverged"] = "diverged" in info["final_info"] and bool(info["final_info"]["diverged"][k])
        return observations, rewards.astype("float32"), ended, infos

    def get_images(self) -> list[Any]:
        return list(self.env.render() or [None] * self.env.num_envs)

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: _Chosen = None) -> list[Any]:
        return self._for_each(getattr(self.env, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: _Chosen = None) -> None:
        self._require_all(indices)
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: _Chosen = None, **keywords: Any) -> list[Any]:
        """It is called once."""
        self._require_all(indices)
        return self._for_each(getattr(self.env, method_name)(*arguments, **keywords), indices)

    def env_is_wrapped(self, wrapper_class: type, indices: _Chosen = None) -> list[bool]:
        return self._for_each(False, indices)

    def _for_each(self, value: Any, indices: _Chosen) -> list[Any]:
        return [value for _ in self._get_indices(indices)]

    def _require_all(self, indices: _Chosen) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise TorsorError("the worlds share one environment; to change only some, give env.worlds.set a mask")
