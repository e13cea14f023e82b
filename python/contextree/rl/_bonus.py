"""Gymnasium wrappers that reward novelty."""

import copy
import math
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from contextree.distributions._base import DistributionEstimator
from contextree.rl._images import FrameDensity
from contextree.rl._vectors import resets_in_next_step, resets_in_same_step

try:
    import gymnasium
except ModuleNotFoundError as error:
    error.add_note("The exploration bonuses need gymnasium, which contextree's extra `rl` installs")
    raise

from contextree.rl._observations import Density, Transform, default_density, default_transform

# Keeps the bonus of a wholly new observation finite, as in Bellemare et al. (2016).
_COUNT_FLOOR = 0.01


class _Counting:
    """What both wrappers do with observations."""

    learning = True
    """Set it to False to pay the bonus and stop counting, as when evaluating."""

    _first_seed: Any = None
    _steps = 0

    def _start(
        self,
        space: gymnasium.Space[Any],
        beta: float,
        density: Density | None,
        bins: Any,
        transform: Transform | None,
        restart_on_seed: bool | None,
    ) -> None:
        if not isinstance(beta, SupportsFloat):
            raise TypeError(f"beta must be a number, not {beta!r}")
        if not 0 <= beta < math.inf:
            raise ValueError(f"beta must be finite and not negative, but is {beta}")
        if density is None and transform is not None:
            raise ValueError("transform needs a density over what it returns")
        if density is not None and bins is not None:
            raise ValueError("bins is for the default density; give them to your own instead")
        if not isinstance(density, DistributionEstimator | FrameDensity | None):
            raise TypeError("density must be a BinarizedCTW, FrequencyEstimator or FrameDensity")
        initial: Density | tuple[Density, ...]
        if density is None:
            initial, transform = default_density(space, bins)
        else:
            initial, transform = density.copy(), transform or default_transform(space, density)
        self.beta, self.density, self._initial = beta, copy.deepcopy(initial), initial
        self._transform, self._restart_on_seed = transform, restart_on_seed

    def _reseed(self, seed: Any) -> None:
        if seed is None or not self.learning:
            return
        if self._first_seed is None:
            self._first_seed = seed
        # Gymnasium's checks take one step twice from one seed, and expect the same reward.
        is_retry = self._steps <= 1 and np.array_equal(seed, self._first_seed)
        if is_retry if self._restart_on_seed is None else self._restart_on_seed:
            self.density, self._steps = copy.deepcopy(self._initial), 0

    def _visit(self, observation: Any) -> float:
        """The observation's pseudo-count before it is counted."""
        state = observation if self._transform is None else self._transform(observation)
        if not isinstance(self.density, tuple):
            return self._count(self.density, state)
        # One more sight multiplies each part's probability by about 1 + 1/N.
        counts = [self._count(*pair) for pair in zip(self.density, state, strict=True)]
        if min(counts) == 0:
            return 0.0
        gain = math.prod(1 + 1 / count for count in counts) - 1
        return 1 / gain if gain else min(counts)

    def _count(self, density: Density, state: Any) -> float:
        if not self.learning:
            return float(density.pseudo_count(state))
        if isinstance(density, FrameDensity):
            return float(density.update(state))
        return density._visit(state)

    def _bonus(self, count: Any) -> Any:
        return self.beta / (count + _COUNT_FLOOR) ** 0.5


class ExplorationBonus(
    _Counting, gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """Adds beta / √(N + 0.01) to each reward, N being the new observation's pseudo-count.

    A step's `info` gains "pseudo_count", "exploration_bonus" and "extrinsic_reward".

    Parameters
    ----------
    env
        The environment to wrap.
    beta
        The scale of the bonus.
    density
        The model to start from, which is copied; the copy is the attribute `density`. By default,
        a `FrameDensity` for pictures and stacks of them, a `BinarizedCTW` for anything else, and a
        tuple of them for a Dict or Tuple that holds pictures.
    bins
        For the default model of a Box of floats, as in `BinarizedCTW.from_space`.
    transform
        Turns an observation into what `density` takes. With a `FrameDensity`, the default shrinks
        and quantizes pictures.
    restart_on_seed
        True starts the counts afresh at each `reset(seed=...)`, so that a seed reproduces a run.
        By default they are kept, unless the first seed is repeated before a second step is taken.

    Examples
    --------
    >>> import contextree as ct, gymnasium as gym
    >>> env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1", is_slippery=False))
    >>> _ = env.reset(seed=0)
    >>> rewards = [env.step(0)[1] for _ in range(3)]  # walking into the wall
    >>> rewards[0] > rewards[1] > rewards[2] > 0
    True
    """

    __module__ = "contextree.rl"  # gymnasium's specs and pickles store this path

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        beta: float = 0.05,
        *,
        density: Density | None = None,
        bins: Any = None,
        transform: Transform | None = None,
        restart_on_seed: bool | None = None,
    ) -> None:
        if isinstance(env, gymnasium.vector.VectorEnv):
            raise TypeError("for a vector environment, use VectorExplorationBonus")
        if not isinstance(env, gymnasium.Env):
            raise TypeError(f"env must be an environment, as from gymnasium.make, not {env!r}")
        self._start(env.observation_space, beta, density, bins, transform, restart_on_seed)
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            beta=beta,
            density=density,
            bins=bins,
            transform=transform,
            restart_on_seed=restart_on_seed,
        )
        gymnasium.Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the environment and count its first observation, which earns no bonus.

        >>> import contextree as ct, gymnasium as gym
        >>> env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1"))
        >>> _ = env.reset(seed=0), env.reset()
        >>> env.density.count
        2
        """
        observation, info = self.env.reset(seed=seed, options=options)
        self._reseed(seed)
        self._visit(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment, and add the bonus for the observation reached.

        >>> import contextree as ct, gymnasium as gym
        >>> env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1"))
        >>> _ = env.reset(seed=0)
        >>> _, reward, _, _, info = env.step(0)
        >>> reward == info["extrinsic_reward"] + info["exploration_bonus"]
        True
        """
        observation, reward, terminated, truncated, info = self.env.step(action)
        count = self._visit(observation)
        self._steps += 1
        bonus = self._bonus(count)
        info = {**info, "pseudo_count": count, "exploration_bonus": bonus}
        # A vector environment gives the whole column the type of its first entry.
        info["extrinsic_reward"] = float(reward)
        return observation, float(reward) + bonus, terminated, truncated, info


class VectorExplorationBonus(_Counting, gymnasium.vector.VectorWrapper):
    """`ExplorationBonus` for a vector environment, with one density for all its environments.

    It takes the same arguments, and works in each autoreset mode. The bonus is for the observation
    that an action led to. A step in which an environment only resets earns none.

    Examples
    --------
    >>> import contextree as ct, gymnasium as gym
    >>> envs = ct.rl.VectorExplorationBonus(gym.make_vec("FrozenLake-v1", 3, is_slippery=False))
    >>> _ = envs.reset(seed=0)
    >>> rewards = envs.step([0, 0, 0])[1]  # all three walk into the same wall
    >>> bool(rewards[0] > rewards[1] > rewards[2] > 0)
    True
    """

    __module__ = "contextree.rl"

    def __init__(
        self,
        envs: gymnasium.vector.VectorEnv[Any, Any, Any],
        beta: float = 0.05,
        *,
        density: Density | None = None,
        bins: Any = None,
        transform: Transform | None = None,
        restart_on_seed: bool | None = None,
    ) -> None:
        if not isinstance(envs, gymnasium.vector.VectorEnv):
            raise TypeError("envs must be a vector environment; for one, use ExplorationBonus")
        super().__init__(envs)
        self._start(envs.single_observation_space, beta, density, bins, transform, restart_on_seed)
        self._resetting: NDArray[np.bool_] = np.zeros(envs.num_envs, bool)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the environments, or those in `options["reset_mask"]`, and count where they are."""
        chosen = np.broadcast_to((options or {}).get("reset_mask", True), self.num_envs)
        observations, info = self.env.reset(seed=seed, options=options)
        self._reseed(seed)
        self._resetting &= ~chosen
        for observation, is_chosen in zip(self._each(observations), chosen, strict=True):
            if is_chosen:
                self._visit(observation)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step the environments, and add to each reward the bonus for the observation reached."""
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        has_ended, counts = np.logical_or(terminated, truncated), np.empty(self.num_envs)
        for at, observation in enumerate(self._each(observations)):
            if has_ended[at] and resets_in_same_step(self.env):
                counts[at] = self._visit(info["final_obs"][at])
                self._visit(observation)
            else:
                counts[at] = self._visit(observation)
        self._steps += 1
        bonuses = np.where(self._resetting, 0.0, self._bonus(counts))
        self._resetting = has_ended & resets_in_next_step(self.env)
        paid = np.asarray(rewards, np.float64)
        added = {"pseudo_count": counts, "exploration_bonus": bonuses, "extrinsic_reward": paid}
        masks = {f"_{key}": np.ones(self.num_envs, bool) for key in added}
        return observations, paid + bonuses, terminated, truncated, {**info, **added, **masks}

    def _each(self, observations: Any) -> Any:
        return gymnasium.vector.utils.iterate(self.env.observation_space, observations)
