"""Any scene as a Gymnasium vector environment."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from torsor.core.arrays import Array, as_finite, as_item, as_real
from torsor.core.errors import TorsorError, listing, unknown_name
from torsor.core.limits import checked_count
from torsor.model import Model
from torsor.simulation.rollouts.fleet import Fleet
from torsor.simulation.rollouts.variations import Variations
from torsor.simulation.scene import Scene
from torsor.simulation.simulation import as_scene
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags

try:
    import gymnasium
    from gymnasium.vector import AutoresetMode
except ImportError as error:
    raise ImportError("this needs Gymnasium 1.1 or later; run `pip install '.[gym]'` in torsor's clone") from error

__all__ = ["VectorEnv"]
__dir__ = __all__.copy

_RANDOMIZED = ("q", "v", "friction", "mass_scale", "payload")


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """`num_envs` worlds of a scene, stepped as `rollout` steps them. An action is the scene's controls.

    The three functions take a row for each world, so those from `torsor.compile` serve. With `contact_forces`, each
    gets one more argument: the forces on these bodies and links, of shape (num_envs, names, 3).

    Args:
        reward: of q and v after the action, and the action. Zero by default.
        terminated: of q and v. A world that diverges is terminated too, and `info["diverged"]` says so.
        observe: of q and v. By default, the two side by side.
        randomize: from a world's own generator, any of `rollout`'s q, v, friction, mass_scale and payload for its next
            episode, as a dictionary that always has the same keys.
        steps_per_action: of the scene's dt.
        max_episode_steps: actions, after which an episode is truncated. By default, the scene's duration.
    """

    def __init__(
        self,
        scene: Scene | Model,
        num_envs: int,
        *,
        reward: Callable[..., Any] | None = None,
        terminated: Callable[..., Any] | None = None,
        observe: Callable[..., Any] | None = None,
        randomize: Callable[[np.random.Generator], Mapping[str, Any]] | None = None,
        contact_forces: bool | str | Iterable[str] = False,
        steps_per_action: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.scene, self.num_envs = as_scene(scene), checked_count("num_envs", num_envs)
        functions = {"reward": reward, "terminated": terminated, "observe": observe, "randomize": randomize}
        for name, given in functions.items():
            if not (given is None or callable(given)):
                raise TorsorError(f"{name} must be a function, got {type(given).__name__}")
        self._reward, self._terminated, self._observe, self._randomize = reward, terminated, observe, randomize
        self._steps = checked_count("steps_per_action", steps_per_action)
        longest = max(1, -(-self.scene._steps // self._steps)) if max_episode_steps is None else max_episode_steps
        self._longest = checked_count("max_episode_steps", longest)
        modes = {mode.value: mode for mode in AutoresetMode}
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in list(modes):
            raise unknown_name("autoreset_mode", autoreset_mode, modes)
        self.metadata = {"autoreset_mode": AutoresetMode(autoreset_mode), "render_modes": []}

        self._stage = stage = Stage.of(self.scene)
        self.path, self._reporters = stage.path, stage.reporters(contact_forces)
        self._fleet = Fleet(stage, num_envs, self._reporters)
        self._fleet.reset(np.arange(num_envs), {})
        self._generators: list[np.random.Generator | None] = [None] * num_envs
        self._ages, self._ended, self._started = np.zeros(num_envs, int), np.zeros(num_envs, bool), False

        self.single_action_space = gymnasium.spaces.Box(*stage.control_bounds(), dtype=np.float64)
        self.single_observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self._observed().shape[1:], np.float64)
        self.action_space = gymnasium.vector.utils.batch_space(self.single_action_space, num_envs)
        self.observation_space = gymnasium.vector.utils.batch_space(self.single_observation_space, num_envs)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a VectorEnv holds compiled code, and cannot be pickled or copied; make another from its scene")

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """One seed gives world k the seed + k. `options["reset_mask"]` resets only some."""
        if isinstance(seed, Iterable) and getattr(seed, "shape", None) != ():
            seeds = list(seed)
            if len(seeds) != self.num_envs:
                raise TorsorError(f"seed must be a whole number, or a list of {self.num_envs}")
        else:
            first = None if seed is None else checked_count("seed", seed, least=0, most=1 << 128)
            super().reset(seed=first)
            seeds = [None if first is None else first + k for k in range(self.num_envs)]
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise TorsorError(f"reset_mask must be an array of {self.num_envs} booleans")
        for k in np.flatnonzero(mask):
            if seeds[k] is not None:
                self._generators[k] = np.random.default_rng(checked_count("seed", seeds[k], least=0, most=1 << 129))
        self._restart(mask)
        self._started = True
        return self._observed(), {}

    def step(self, actions: Any) -> tuple[Array, Array, Flags, Flags, dict[str, Any]]:
        mode, shape = self.metadata["autoreset_mode"], (self.num_envs,)
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if mode is AutoresetMode.DISABLED and self._ended.any():
            raise gymnasium.error.ResetNeeded(f"world {self._ended.argmax()} has ended; reset it with a reset_mask")
        controls, restarting = as_item("actions", actions, self.action_space.shape or ()), self._ended.copy()
        diverged = self._fleet.step(controls, self._steps) & ~restarting
        self._ages += 1
        self._restart(restarting)
        reward = as_item("the reward", self._call(self._reward, controls), shape) if self._reward else np.zeros(shape)
        terminated = as_item("terminated", self._call(self._terminated), shape) != 0 if self._terminated else False
        terminated, truncated = (terminated | diverged) & ~restarting, self._ages >= self._longest
        self._ended = terminated | truncated
        info: dict[str, Any] = {"diverged": diverged, "_diverged": diverged.copy()} if diverged.any() else {}
        if mode is AutoresetMode.SAME_STEP and self._ended.any():
            final, ended = np.full(shape, None), self._ended.copy()
            for k, row in zip(np.flatnonzero(ended), self._observed()[ended], strict=True):
                final[k] = row
            info = {"final_obs": final, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}
            self._restart(ended)
        return self._observed(), np.where(restarting, 0.0, reward), terminated, truncated, info

    def _call(self, function: Callable[..., Any], *controls: Array) -> Any:
        return function(self._fleet.q, self._fleet.v, *controls, *[self._fleet.forces] * bool(self._reporters))

    def _observed(self) -> Array:
        if self._observe is None:
            return np.concatenate([self._fleet.q, self._fleet.v], axis=1)
        observed = as_finite("the observation", self._call(self._observe))
        if observed.shape[:1] != (self.num_envs,):
            raise TorsorError(f"observe must give a row for each of {self.num_envs} worlds, not {observed.shape}")
        return observed.copy()

    def _restart(self, mask: Flags) -> None:
        if len(worlds := np.flatnonzero(mask)):
            self._fleet.reset(worlds, self._drawn(worlds, self._randomize) if self._randomize else {})
            self._ages[worlds], self._ended[worlds] = 0, False

    def _drawn(self, worlds: Iterable[int], randomize: Callable[..., Any]) -> dict[str, Any]:
        draws = []
        for k in worlds:
            self._generators[k] = self._generators[k] or np.random.default_rng()
            draws.append(draw := randomize(self._generators[k]))
            if not isinstance(draw, Mapping) or draw.keys() - set(_RANDOMIZED):
                raise TorsorError(f"randomize must return a dictionary with any of the keys {listing(_RANDOMIZED)}")
        if any(batches := Variations(self._stage, **draws[0]).batches.values()):
            raise TorsorError(f"randomize must return the values of one world, without the axes {max(batches)}")
        return dict(_stacked("what randomize returns", draws))


def _stacked(label: str, draws: list[Any]) -> Any:
    """Nested dictionaries of one world's values, as one of arrays."""
    if not isinstance(draws[0], Mapping):
        return as_real(label, draws)
    if any(not isinstance(draw, Mapping) or draw.keys() != draws[0].keys() for draw in draws):
        raise TorsorError(f"{label} must have the same keys every time")
    return {key: _stacked(f"{key} from randomize", list(map(operator.itemgetter(key), draws))) for key in draws[0]}
