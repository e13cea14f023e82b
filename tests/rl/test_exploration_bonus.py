"""The gymnasium wrapper."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import contextree as ct


class Screen(gym.Env):
    """A bright bar that the action moves."""

    observation_space = gym.spaces.Box(0, 255, (84, 60, 3), np.uint8)
    action_space = gym.spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        image = np.zeros((84, 60, 3), np.uint8)
        image[:, 10 * action : 10 * action + 10] = 255
        return image, 0.0, False, False, {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (lambda: gym.make("Blackjack-v1"), {}),
        (lambda: gym.make("FrozenLake-v1"), {"density": ct.FrequencyEstimator(bits=4)}),
        (lambda: gym.make("MountainCar-v0"), {"bins": 16, "beta": 1.0}),
        (Screen, {}),
    ],
)
def test_passes_gymnasiums_checks(make, arguments):
    check_env(ct.rl.ExplorationBonus(make(), **arguments), skip_render_check=True)


def test_the_bonus_follows_the_pseudo_count_across_episodes():
    env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1"), beta=0.3)
    model = ct.BinarizedCTW(bits=4)
    model.update(env.reset(seed=0)[0])
    for step in range(200):
        state, reward, terminated, truncated, info = env.step(step % 4)
        count = model.pseudo_count(state)
        model.update(state)
        assert info["pseudo_count"] == pytest.approx(count)
        assert info["exploration_bonus"] == pytest.approx(0.3 / (count + 0.01) ** 0.5)
        assert reward == info["extrinsic_reward"] + info["exploration_bonus"]
        if terminated or truncated:
            model.update(env.reset()[0])
    assert env.density.count == model.count > 205


@pytest.mark.parametrize(("restart", "count"), [(True, 6), (False, 7)])
def test_a_seed_restarts_from_the_given_density(restart, count):
    start = ct.BinarizedCTW(bits=2)
    start.update(1, 5)
    env = ct.rl.ExplorationBonus(
        gym.make("FrozenLake-v1"),
        density=start,
        transform=lambda s: s // 4,
        restart_on_seed=restart,
    )
    env.reset(seed=1)
    env.reset(seed=2)
    assert (env.density.count, start.count) == (count, 5)


def test_a_new_screen_earns_more_than_a_familiar_one():
    env = ct.rl.ExplorationBonus(Screen())
    env.reset()
    familiar = [env.step(0)[1] for _ in range(300)][-1]
    assert env.step(3)[1] > 10 * familiar


def test_only_the_wrapper_imports_gymnasium():
    code = (
        "import sys, contextree as ct; ct.rl.CompressAndControl(2, 2, 1); ct.rl.FrameDensity();"
        "assert 'gymnasium' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_stored_spec_names_the_public_path():
    env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1"))
    assert env.spec.additional_wrappers[-1].entry_point == "contextree.rl:ExplorationBonus"
    assert isinstance(gym.make(env.spec), ct.rl.ExplorationBonus)
