"""The gymnasium wrapper."""

import subprocess
import sys
from collections import defaultdict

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
    model = ct.BinarizedCTW(fields={"state": 16})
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


class Shown(gym.Env):
    """Shows whatever is passed as the action."""

    action_space = gym.spaces.Discrete(1)

    def __init__(self, space, first):
        self.observation_space, self._first = space, first

    def reset(self, *, seed=None, options=None):
        return self._first, {}

    def step(self, action):
        return action, 0.0, False, False, {}


def count_after_many(space, familiar, new):
    """The pseudo-counts of both, once the first has been seen 100 times."""
    env = ct.rl.ExplorationBonus(Shown(space, familiar))
    env.reset()
    return [
        [env.step(it)[4]["pseudo_count"] for it in [familiar] * 100 + [new]][at] for at in (-2, -1)
    ]


@pytest.mark.parametrize(
    ("shape", "changed"),
    [
        ((84, 84, 4), np.s_[:40, :, -1]),
        ((84, 84, 4), np.s_[:40, :, 0]),
        ((4, 84, 84), np.s_[-1, :40]),
        ((3, 64, 64), np.s_[:, :30]),
        ((4, 48, 64, 3), np.s_[-1, :20]),
        ((2, 3, 48, 64), np.s_[-1, :, :20]),
    ],
)
@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.float32, 1)])
def test_no_part_of_a_stack_is_ignored(shape, changed, dtype, white):
    familiar = np.zeros(shape, dtype)
    (new := familiar.copy())[changed] = white
    known, novel = count_after_many(gym.spaces.Box(0, white, shape, dtype), familiar, new)
    assert novel < 0.01 * known


def test_a_small_array_is_counted_exactly_whatever_its_axes_mean():
    familiar = np.zeros((4, 4, 4), np.uint8)
    (new := familiar.copy())[3, 3, 3] = 1
    counts = count_after_many(gym.spaces.Box(0, 255, (4, 4, 4), np.uint8), familiar, new)
    assert counts == pytest.approx([100, 0], abs=0.6)


@pytest.mark.parametrize("part", ["picture", "keys"])
def test_each_part_of_a_dict_is_counted(part):
    space = gym.spaces.Dict(
        picture=gym.spaces.Box(0, 255, (64, 64, 3), np.uint8), keys=gym.spaces.Discrete(9)
    )
    familiar = {"picture": np.zeros((64, 64, 3), np.uint8), "keys": 0}
    known, novel = count_after_many(
        space, familiar, {**familiar, part: familiar[part] + {"picture": 255, "keys": 8}[part]}
    )
    assert novel < 0.5 * known


def test_what_cannot_be_read_as_pictures_is_refused():
    with pytest.raises(ValueError, match="which axes"):
        ct.rl.ExplorationBonus(Shown(gym.spaces.Box(0, 255, (64, 64, 64), np.uint8), None))
    codes = np.random.default_rng(0).integers(10, size=(40, 40, 40, 3), dtype=np.uint8)
    env = ct.rl.ExplorationBonus(Shown(gym.spaces.Box(0, 255, (40, 40, 3), np.uint8), codes[0]))
    with pytest.raises(ValueError, match="all look the same"):
        for grid in codes:
            env.step(grid)


@pytest.mark.parametrize("whole", [False, True], ids=["view", "with direction and mission"])
def test_minigrid_views_are_told_apart(whole):
    from minigrid.wrappers import ImgObsWrapper

    inner = gym.make("MiniGrid-Empty-8x8-v0")
    env, counts = (
        ct.rl.ExplorationBonus(inner if whole else ImgObsWrapper(inner)),
        defaultdict(list),
    )
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(3, size=1500):
        view, _, terminated, truncated, info = env.step(action)
        key = (view["image"].tobytes(), view["direction"]) if whole else view.tobytes()
        counts[key].append(info["pseudo_count"])
        if terminated or truncated:
            env.reset()
    assert np.median([seen[0] for seen in counts.values()]) < 1
    commonest = max(counts.values(), key=len)
    assert commonest == sorted(commonest) and commonest[-1] > 0.8 * len(commonest)
    assert env.density.nbytes < 200_000


@pytest.mark.parametrize("seeds", [range(100), [7] * 100])
def test_seeding_every_episode_keeps_the_counts(seeds):
    env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1"))
    for seed in seeds:
        env.reset(seed=seed)
        env.step(0), env.step(0)
    assert env.density.count == 300


def test_without_learning_the_bonus_is_paid_and_nothing_is_counted():
    env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1", is_slippery=False))
    env.reset(seed=0)
    env.learning = False
    env.reset(seed=0)
    assert env.step(0)[1] == env.step(0)[1] > 0 and env.density.count == 1


@pytest.mark.parametrize("mode", list(gym.vector.AutoresetMode))
def test_a_vector_env_shares_exact_counts_in_each_mode(mode):
    inner = gym.make_vec("FrozenLake-v1", 3, "sync", {"autoreset_mode": mode}, is_slippery=False)
    envs = ct.rl.VectorExplorationBonus(inner, 1.0, density=ct.FrequencyEstimator(bits=4))
    envs.reset(seed=0)
    envs.step([1, 1, 0])
    _, rewards, terminated, _, info = envs.step([2, 2, 0])  # two fall into the same hole
    assert terminated.tolist() == [True, True, False] and info["pseudo_count"][:2].tolist() == [
        0,
        1,
    ]
    assert rewards == pytest.approx((info["pseudo_count"] + 0.01) ** -0.5)
    if mode is gym.vector.AutoresetMode.DISABLED:
        envs.reset(options={"reset_mask": terminated})
    only_resets = mode is gym.vector.AutoresetMode.NEXT_STEP
    assert (envs.step([0, 0, 0])[1] == 0).tolist() == [only_resets, only_resets, False]
    assert envs.density.count == (12 if only_resets else 14)
