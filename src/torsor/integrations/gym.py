"""Any scene as a Gymnasium vector environment."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from torsor.core.arrays import Array, all_true, as_finite, as_item, as_real
from torsor.core.errors import TorsorError, listing, unknown_name, warn
from torsor.core.limits import checked_count, require_memory
from torsor.drawing.pictures import Pixels
from torsor.integrations.rendering import Renderer
from torsor.model import Model
from torsor.simulation.rollouts import Worlds
from torsor.simulation.rollouts.variations import FIELDS, Variations
from torsor.simulation.scene import Scene
from torsor.simulation.simulation import as_scene
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import DRIVE_FIELDS, Flags

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

try:
    import gymnasium
    from gymnasium.vector import AutoresetMode
except ImportError as error:
    raise ImportError("this needs Gymnasium 1.1 or later; run `pip install '.[gym]'` in torsor's clone") from error

__all__ = ["Task", "VectorEnv"]
__dir__ = __all__.copy

_FIELDS = frozenset(FIELDS)
_MAPPINGS = (dict, Mapping)  # the first is far quicker to test for
_RENDER_MODES = ("rgb_array",)
_MOST_PIXELS = 4096  # along a side


class Task:
    """What a `VectorEnv` asks of its worlds. Subclass it, keep any state, and override what differs from the default.

    Each method gets the environment, for its `worlds`, `action`, `previous_action`, `was_reset` and `np_random`.
    """

    def reset(self, env: VectorEnv, mask: Flags) -> None:
        """These worlds have just started again, and may now be changed. It is called before the first `observe`."""

    def step(self, env: VectorEnv) -> None:
        """Carry out `env.action`. By default it is the scene's controls."""
        env.worlds.step(env.action, env.steps_per_action)

    def reward(self, env: VectorEnv) -> ArrayLike:
        """One for each world, after each step. Zero by default."""
        return np.zeros(env.num_envs)

    def terminated(self, env: VectorEnv) -> ArrayLike:
        """A bool for each world, after each `reward`. False by default."""
        return np.zeros(env.num_envs, bool)

    def observe(self, env: VectorEnv) -> ArrayLike:
        """A row for each world; by default q and v side by side. It may be called twice in a step."""
        return np.concatenate([env.worlds.q, env.worlds.v], axis=1)


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """`num_envs` worlds of a scene, stepped as `rollout` steps them. By default an action is the scene's controls.

    The three functions take a row for each world, so those from `torsor.compile` serve. With `contact_forces`, each
    gets one more argument: the forces on these bodies and links, of shape (num_envs, names, 3).

    Args:
        task: for all that needs state of its own. The three functions take the place of its methods.
        reward: of q and v after the action, and the action. Zero by default.
        terminated: of q and v. A world that diverges is terminated too, and `info["diverged"]` says so.
        observe: of q and v. By default, the two side by side.
        randomize: from a world's own generator, any of the arguments of `Worlds.set` for its next episode, as a
            dictionary that always has the same keys.
        action_bounds: the action space's (low, high), each a number or a row. With a task, a row of any length.
        steps_per_action: of the scene's dt.
        max_episode_steps: actions, after which an episode is truncated. By default, the scene's duration.
        render_mode: "rgb_array" lets `render` give a picture of each world, of `render_size` = (width, height).
        dtype, device: as in `Worlds`. On a GPU too, the environment and its `worlds` answer in NumPy.
    """

    def __init__(
        self,
        scene: Scene | Model,
        num_envs: int,
        *,
        task: Task | None = None,
        reward: Callable[..., Any] | None = None,
        terminated: Callable[..., Any] | None = None,
        observe: Callable[..., Any] | None = None,
        randomize: Callable[[np.random.Generator], Mapping[str, Any]] | None = None,
        contact_forces: bool | str | Iterable[str] = False,
        action_bounds: tuple[ArrayLike, ArrayLike] | None = None,
        steps_per_action: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        dtype: DTypeLike = "float64",
        device: str = "cpu",
        render_mode: str | None = None,
        render_size: tuple[int, int] = (320, 240),
    ) -> None:
        self.scene, self.num_envs = as_scene(scene), checked_count("num_envs", num_envs)
        functions = {"reward": reward, "terminated": terminated, "observe": observe, "randomize": randomize}
        for name, given in functions.items():
            if not (given is None or callable(given)):
                raise TorsorError(f"{name} must be a function, got {type(given).__name__}")
        self._reward, self._terminated, self._observe, self._randomize = reward, terminated, observe, randomize
        if not isinstance(task, Task | None):
            raise TorsorError(f"task must be an instance of a subclass of Task, got {task!r}")
        self._task = Task() if task is None else task
        self.steps_per_action = hold = checked_count("steps_per_action", steps_per_action)
        longest = max(1, -(-self.scene._steps // hold)) if max_episode_steps is None else max_episode_steps
        self._longest = checked_count("max_episode_steps", longest)
        modes = {mode.value: mode for mode in AutoresetMode}
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in list(modes):
            raise unknown_name("autoreset_mode", autoreset_mode, modes)
        if render_mode not in (None, *_RENDER_MODES):
            raise unknown_name("render_mode", render_mode, _RENDER_MODES)
        if np.shape(render_size) != (2,):
            raise TorsorError(f"render_size must be (width, height) in pixels, got {render_size!r}")
        self.render_mode = render_mode
        self._renderer: Renderer | None = None
        self._render_size = [checked_count("each of render_size", each, most=_MOST_PIXELS) for each in render_size]
        self.metadata = {"autoreset_mode": AutoresetMode(autoreset_mode), "render_modes": list(_RENDER_MODES)}
        self.metadata["render_fps"] = 1 / (hold * self.scene.dt)

        self._stage = stage = Stage.of(self.scene)
        low, high = _bounded(stage) if action_bounds is None else _checked_bounds(stage, action_bounds, task)
        self.worlds = Worlds(self.scene, num_envs, contact_forces=contact_forces, dtype=dtype, device=device)
        self.worlds._exchange.answer_in_numpy()
        self.path, self._started = self.worlds.path, False
        self.action, self.previous_action = np.zeros((2, num_envs, len(low)))
        self.was_reset = np.ones(num_envs, bool)
        self._generators: list[np.random.Generator | None] = [None] * num_envs
        self._ages, self._ended = np.zeros(num_envs, int), np.zeros(num_envs, bool)

        self._task.reset(self, self.was_reset.copy())
        example = as_real("the observation", self._raw_observation())
        self._dtype: Any = np.float32 if example.dtype == np.float32 else np.float64
        self._shape = example.shape
        if example.shape[:1] != (num_envs,):
            raise TorsorError(f"observe must give a row for each of {num_envs} worlds, not {example.shape}")
        self.single_action_space = gymnasium.spaces.Box(low, high, dtype=np.float64)
        self.single_observation_space = gymnasium.spaces.Box(-np.inf, np.inf, example.shape[1:], self._dtype)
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
        given = [int(each) for each, chosen in zip(seeds, mask, strict=True) if chosen and each is not None]
        if given:  # a task's draws must not repeat those of the first world
            self._np_random = np.random.default_rng(np.random.SeedSequence(given).spawn(1)[0])
        self.was_reset = np.zeros(self.num_envs, bool)
        self._restart(mask)
        self._started = True
        return self._observed(), {}

    def step(self, actions: Any) -> tuple[Array, Array, Flags, Flags, dict[str, Any]]:
        mode, shape = self.metadata["autoreset_mode"], (self.num_envs,)
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if mode is AutoresetMode.DISABLED and self._ended.any():
            raise gymnasium.error.ResetNeeded(f"world {self._ended.argmax()} has ended; reset it with a reset_mask")
        action, restarting = as_item("actions", actions, self.action.shape).copy(), self._ended.copy()
        self.previous_action, self.action = self.action, action
        self._task.step(self)
        diverged, self.was_reset = self.worlds.diverged & ~restarting, np.zeros(shape, bool)
        self._ages += 1
        self._restart(restarting)
        reward = self._call(self._reward, self.action.copy()) if self._reward else self._task.reward(self)
        reward = as_item("the reward", reward, shape)
        terminated = self._call(self._terminated) if self._terminated else self._task.terminated(self)
        terminated = _as_flags(terminated, shape)
        terminated, truncated = (terminated | diverged) & ~restarting, self._ages >= self._longest
        self._ended = terminated | truncated
        info: dict[str, Any] = (
            {"diverged": diverged, "_diverged": diverged.copy()} if np.count_nonzero(diverged) else {}
        )
        reward = reward.copy()  # which a task's reset cannot change
        reward[restarting] = 0
        if mode is AutoresetMode.SAME_STEP and self._ended.any():
            final, ended = np.full(shape, None), self._ended.copy()
            for k, row in zip(np.flatnonzero(ended), self._observed()[ended], strict=True):
                final[k] = row
            info = {"final_obs": final, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}
            self._restart(ended)
        return self._observed(), reward, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        """A `picture` of each world; None without a `render_mode`."""
        if self.render_mode is None:
            warn('render() gives nothing, since the environment was made without render_mode="rgb_array"')
            return None
        require_memory("the pictures", 3 * self.num_envs * math.prod(self._render_size), "draw only some, by picture()")
        return tuple(map(self.picture, range(self.num_envs)))

    def picture(self, world: int = 0) -> Pixels:
        """Of one world as it is now: (height, width, 3), in bytes. The camera follows the first robot."""
        q = self.worlds.q[checked_count("world", world, least=0, most=self.num_envs - 1)].astype(np.float64)
        if self._renderer is None:
            self._renderer = Renderer(self.scene._setup, *self._render_size)
        return self._renderer.picture(q)

    def _call(self, function: Callable[..., Any], *action: Array) -> Any:
        """With copies, which the function may keep or change."""
        forces = [self.worlds._exchange.read(self.worlds._last_forces)] if self.worlds._reporters else []
        return function(self.worlds.q, self.worlds.v, *action, *forces)

    def _raw_observation(self) -> Any:
        return self._call(self._observe) if self._observe else self._task.observe(self)

    def _observed(self) -> Array:
        observed: Array = as_real("the observation", self._raw_observation()).astype(self._dtype)
        if observed.shape != self._shape:
            raise TorsorError(f"observe gave the shape {self._shape} at first, and now gives {observed.shape}")
        if not all_true(np.isfinite(observed)):
            as_finite("the observation", observed, self._shape[1:])  # which names the entry
        return observed

    def _restart(self, mask: Flags) -> None:
        if len(worlds := mask.nonzero()[0]):
            self.worlds._restart(mask, self._drawn(worlds, self._randomize) if self._randomize else {})
            self._ages[worlds], self._ended[worlds] = 0, False
            self.action, self.previous_action = self.action.copy(), self.previous_action.copy()  # a task may hold them
            self.action[worlds] = self.previous_action[worlds] = 0
            self.was_reset = self.was_reset | mask
            self._task.reset(self, mask.copy())

    def _drawn(self, worlds: Iterable[int], randomize: Callable[..., Any]) -> dict[str, Any]:
        draws = []
        for k in worlds:
            self._generators[k] = self._generators[k] or np.random.default_rng()
            draws.append(draw := randomize(self._generators[k]))
            if not isinstance(draw, _MAPPINGS) or not draw.keys() <= _FIELDS:
                raise TorsorError(f"randomize must return a dictionary with any of the keys {listing(FIELDS)}")
        if not self._started and any(batches := Variations(self._stage, draws[0]).batches.values()):
            raise TorsorError(f"randomize must return the values of one world, without the axes {max(batches)}")
        stacked = dict(_stacked("what randomize returns", draws))
        for field in DRIVE_FIELDS:
            if getattr(stacked.get(field), "ndim", None) == 1:  # a number for each world, and not for each control
                stacked[field] = stacked[field][:, None]
        return stacked


def _as_flags(terminated: Any, shape: tuple[int]) -> Flags:
    if type(terminated) is np.ndarray and terminated.dtype == bool and terminated.shape == shape:
        return terminated
    flags: Flags = as_item("terminated", terminated, shape) != 0
    return flags


def _bounded(stage: Stage) -> tuple[Array, Array]:
    """The controls' limits. Where there are none, a target spans 2π, and a torque ±1."""
    low, high = stage.drives.bounds.T
    reach = np.where(stage.drives.is_target, np.pi, 1)
    low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2 * reach, -reach))
    return low, np.where(np.isfinite(high), high, low + 2 * reach)


def _checked_bounds(stage: Stage, bounds: Any, task: Task | None) -> tuple[Array, Array]:
    if not isinstance(bounds, Sequence | np.ndarray) or len(bounds) != 2:
        raise TorsorError("action_bounds must be a pair (low, high)")
    low, high = (as_finite("action_bounds", each) for each in bounds)
    shapes = {low.shape, high.shape} - {()}
    shape = max(shapes) if shapes and task is not None else stage.controls.shape
    if len(shape) != 1 or shapes - {shape}:
        raise TorsorError(f"each of action_bounds must be one number, or a row of {shape[-1]}")
    if (low > high).any():
        raise TorsorError("action_bounds must be (low, high), but a low is above its high")
    return np.full(shape, low), np.full(shape, high)


def _stacked(label: str, draws: list[Any]) -> Any:
    """Nested dictionaries of one world's values, as one of arrays."""
    if isinstance(draws[0], float | np.ndarray) or not isinstance(draws[0], _MAPPINGS):
        return as_real(label, draws)
    keys = draws[0].keys()
    for draw in draws:
        if not isinstance(draw, _MAPPINGS) or draw.keys() != keys:
            raise TorsorError(f"{label} must have the same keys every time")
    return {key: _stacked(f"{key} from randomize", list(map(operator.itemgetter(key), draws))) for key in draws[0]}
