"""Images, rewards and densities in the forms that people pass."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import contextree as ct

SCREEN = np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("white", [1, 255])
def test_a_float_image_is_scaled_by_its_range(dtype, white):
    density = ct.rl.FrameDensity((20, 20))
    image = (SCREEN * (white / 255)).astype(dtype)
    assert (density.quantize(image) == density.quantize(SCREEN)).mean() > 0.99


def test_booleans_and_deep_images():
    density = ct.rl.FrameDensity((1, 2))
    assert density.quantize([[False, True]]).tolist() == [[0, 7]]
    assert density.quantize(np.array([[0, 4095]], "u2"), white=4095).tolist() == [[0, 7]]
    with pytest.raises(ValueError, match=r"from 0 to 1, not -1\.0"):
        density.quantize([[-1.0, 1.0]])


@pytest.mark.parametrize("first", [-100, np.int8(-100), True])
def test_extrinsic_rewards_are_floats_in_a_vector_env(first):
    def paying(reward):
        env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda _: reward)
        return lambda: ct.rl.ExplorationBonus(env)

    envs = gym.vector.SyncVectorEnv([paying(first), paying(0.75)])
    envs.reset(seed=0)
    assert envs.step([0, 0])[4]["extrinsic_reward"].tolist() == [first, 0.75]


def test_one_named_field_serves_a_discrete_space():
    density = ct.BinarizedCTW(fields={"s": 16})
    env = ct.rl.ExplorationBonus(gym.make("FrozenLake-v1", is_slippery=False), density=density)
    env.reset(seed=0)
    counts = [env.step(0)[4]["pseudo_count"] for _ in range(3)]
    assert counts == sorted(set(counts))
    q = ct.rl.CompressAndControl(env.observation_space, 1, horizon=1, state_model=density)
    q.update([3], [0], [2.0], True, False)
    assert q.values([3]).tolist() == [[2.0]]


def test_the_advice_for_images_works():
    with pytest.raises(ValueError, match=r"FrameDensity\(\(10, 10\)\)\.quantize"):
        ct.rl.CompressAndControl(gym.spaces.Box(0, 255, (210, 160, 3), np.uint8), 2, horizon=1)
    frame = ct.rl.FrameDensity((10, 10)).quantize(SCREEN)
    q = ct.rl.CompressAndControl(gym.spaces.Box(0, 7, (10, 10), np.uint8), 2, horizon=1)
    q.update(frame, 1, 1.0, True, False)
    assert q.act(frame) == 1


def bandit():
    model = ct.rl.TransitionModel(1, 3)
    model.update([0, 0, 0], [0, 1, 2], [0.0, 1.0, 2.0], [0, 0, 0])
    return model


def test_a_policy_in_half_precision():
    policy = np.array([[0.1, 0.2, 0.7]])
    assert bandit().value(policy.astype("f2")) == pytest.approx(bandit().value(policy), abs=1e-3)
    with pytest.raises(ValueError, match="sum to 1"):
        bandit().value(policy.astype("f2").astype("f8"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: bandit().update(0, 0, pd.NA, 0), TypeError, "reward must hold real numbers"),
        (lambda: bandit().update([0], 0, np.array(["1"], "T"), [0]), ValueError, "reward must"),
        (lambda: bandit().sample(0, 0, seed=-1), ValueError, "seed must be"),
        (lambda: bandit().rollout([[1, 0, 0]], 1, seed=0.5), TypeError, "seed must be"),
        (lambda: ct.rl.CompressAndControl(1, 2, 1).act(0, 0.1, "x"), TypeError, "rng must be"),
        (lambda: ct.rl.ExplorationBonus("Taxi"), TypeError, "gymnasium.make"),
        (lambda: ct.rl.ExplorationBonus(gym.make("FrozenLake-v1"), None), TypeError, "beta must"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
