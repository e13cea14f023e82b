"""A gymnasium wrapper that rewards novelty."""

import math
from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np

from contextree.distributions import BinarizedCTW
from contextree.distributions._base import DistributionEstimator
from contextree.rl._images import FrameDensity

try:
    import gymnasium
except ModuleNotFoundError as error:
    error.add_note("ExplorationBonus needs gymnasium: pip install 'contextree[rl]'")
    raise

# Keeps the bonus of a wholly new observation finite, as in Bellemare et al. (2016).
_COUNT_FLOOR = 0.01


class ExplorationBonus(
    gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs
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
        a `FrameDensity` for uint8 images and a `BinarizedCTW` for other observations.
    bins
        For the default model of a Box of floats, as in `BinarizedCTW.from_space`.
    transform
        Turns an observation into what `density` takes. With a `FrameDensity` and images from
        0 to 255, the default is its `quantize`.
    restart_on_seed
        Counts last from episode to episode, but `reset(seed=...)` starts them afresh, so that a
        seed reproduces a run as gymnasium requires. Pass False if you seed every episode.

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
        density: DistributionEstimator | FrameDensity | None = None,
        bins: Any = None,
        transform: Callable[[Any], Any] | None = None,
        restart_on_seed: bool = True,
    ) -> None:
        if not 0 <= beta < math.inf:
            raise ValueError(f"beta must be finite and not negative, but is {beta}")
        if density is None and transform is not None:
            raise ValueError("transform needs a density over what it returns")
        if density is not None and bins is not None:
            raise ValueError("bins is for the default density; give them to your own instead")
        if not isinstance(density, DistributionEstimator | FrameDensity | None):
            raise TypeError("density must be a BinarizedCTW, FrequencyEstimator or FrameDensity")
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            beta=beta,
            density=density,
            bins=bins,
            transform=transform,
            restart_on_seed=restart_on_seed,
        )
        gymnasium.Wrapper.__init__(self, env)
        space = env.observation_space
        screens = _holds_screens(space)
        if density is None:
            density = FrameDensity() if screens else BinarizedCTW.from_space(space, bins=bins)
        if transform is None and screens and isinstance(density, FrameDensity):
            transform = density.quantize
        self.beta = beta
        self.density = density.copy()
        self._initial = density.copy()
        self._transform = transform
        self._restart_on_seed = restart_on_seed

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
        if seed is not None and self._restart_on_seed:
            self.density = self._initial.copy()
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
        bonus = self.beta / math.sqrt(count + _COUNT_FLOOR)
        info = {**info, "pseudo_count": count, "exploration_bonus": bonus}
        # A vector environment gives the whole column the type of its first entry.
        info["extrinsic_reward"] = float(reward)
        return observation, float(reward) + bonus, terminated, truncated, info

    def _visit(self, observation: Any) -> float:
        state = observation if self._transform is None else self._transform(observation)
        if isinstance(self.density, FrameDensity):
            return float(self.density.update(state))
        count = float(self.density.pseudo_count(state))
        self.density._learn(state, None)
        return count


def _holds_screens(space: gymnasium.Space[Any]) -> bool:
    return (
        isinstance(space, gymnasium.spaces.Box)
        and space.dtype == np.uint8
        and len(space.shape) in (2, 3)
        and bool((space.high == 255).all())
    )
