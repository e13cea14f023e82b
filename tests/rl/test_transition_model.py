"""`TransitionModel` against dense linear algebra, true chains, and its own rollouts."""

import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import contextree as ct

pytestmark = pytest.mark.filterwarnings("error::contextree.rl.CoverageWarning")


def walk(sizes, count, seed=0, slip=0.2):
    """Steps of a walker whose action 2k or 2k + 1 moves it along axis k, unless it slips."""
    rng, axes = np.random.default_rng(seed), len(sizes)
    states, actions = rng.integers(sizes, size=(count, axes)), rng.integers(2 * axes, size=count)
    moves = np.where(rng.random(count) < slip, rng.integers(2 * axes, size=count), actions)
    following = states.copy()
    following[np.arange(count), moves // 2] += 2 * (moves % 2) - 1
    return states, actions, 1.0 * (states[:, 0] == 0), following.clip(0, np.array(sizes) - 1)


def fitted(sizes, *steps):
    model = ct.rl.TransitionModel(dict(enumerate(sizes)), 2 * len(sizes))
    model.update(*steps)
    return model


def random_policy(sizes, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(2 * len(sizes)), sizes)


@pytest.mark.parametrize("sizes", [(5,), (4, 3, 2), (24, 20)])
def test_answers_are_exact_for_the_models_own_matrix(sizes):
    steps = walk(sizes, 20 * np.prod(sizes))
    model, policy = fitted(sizes, *steps), random_policy(sizes)
    states = np.array(list(np.ndindex(sizes)))
    count, flat = len(states), policy.reshape(len(states), -1)
    pairs = np.repeat(states, count, 0), np.tile(states, (count, 1))
    moves = np.stack([model.prob(pairs[0], a, pairs[1]) for a in range(flat.shape[1])], 1)
    chain = np.einsum("sta,sa->st", moves.reshape(count, count, -1), flat)
    assert chain.sum(1) == pytest.approx(1)
    shares = model.stationary(policy).ravel()
    assert shares @ chain == pytest.approx(shares, abs=1e-11) and shares.sum() == pytest.approx(1)
    assert model.value(policy) == pytest.approx(shares @ (states[:, 0] == 0), abs=2e-3)
    model.update_starts(states[1])
    visits = np.linalg.solve(np.eye(count) - 0.9 * chain.T, np.eye(count)[1])
    assert model.stationary(policy, discount=0.9).ravel() == pytest.approx(visits / 10, abs=1e-10)
    assert model.value(policy, discount=0.9) == pytest.approx(
        visits @ (states[:, 0] == 0), abs=0.02
    )
    by_function = model.stationary(lambda batch: policy[tuple(batch.T)])
    assert by_function == pytest.approx(model.stationary(policy))


def lake(count):
    """Steps of FrozenLake under a random policy, and its true matrices."""
    env, rows = gym.make("FrozenLake-v1").unwrapped, []
    state, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=count).tolist():
        following, reward, terminated, _, _ = env.step(action)
        rows.append((state, action, reward, following, terminated))
        state = env.reset()[0] if terminated else following
    moves, rewards = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for state, action in np.ndindex(16, 4):
        for chance, following, reward, terminated in env.P[state][action]:
            moves[state, action, following] += chance * (not terminated)
            rewards[state, action] += chance * reward
    return [np.array(column) for column in zip(*rows, strict=True)], moves, rewards


@pytest.mark.parametrize("last_states", ["given", "None", "the next start"])
@pytest.mark.parametrize("discount", [None, 0.95])
def test_episodes_restart_or_end_as_the_discount_says(last_states, discount):
    (states, actions, paid, following, ended), moves, rewards = lake(40_000)
    if last_states != "given":
        following = np.where(ended, None if last_states == "None" else 0, following)
    model, policy = ct.rl.TransitionModel(16, 4), np.tile([0.1, 0.5, 0.3, 0.1], (16, 1))
    model.update(states, actions, paid, following, ended)
    with pytest.raises(ValueError, match="update_starts"):
        model.value(policy, discount=discount)
    model.update_starts(0)
    chain = (discount or 1) * np.einsum("sat,sa->st", moves, policy)
    visits = np.linalg.solve(np.eye(16) - chain.T, np.eye(16)[0])
    shares = model.stationary(policy, discount=discount)
    assert abs(shares - visits / visits.sum()).sum() < 0.03
    value = (visits if discount else visits / visits.sum()) @ (policy * rewards).sum(1)
    assert model.value(policy, discount=discount) == pytest.approx(value, rel=0.25)
    for given in policy, policy.__getitem__:
        drawn = model.rollout(given, 200_000, discount=discount, seed=0)
        assert abs(np.bincount(drawn, minlength=16) / 200_000 - shares).sum() < 0.015
    assert model.rollout(policy, 0).shape == (0,)
    ratios = model.density_ratio(policy, states, actions, discount=discount)
    assert np.bincount(states, ratios, 16) / 40_000 == pytest.approx(shares, abs=1e-4)


def test_the_order_and_cutting_of_the_steps_do_not_matter():
    steps, policy = walk((6, 5), 600), random_policy((6, 5))
    whole, stepped = fitted((6, 5), *steps), fitted((6, 5), *(column[:300] for column in steps))
    other = fitted((6, 5), *(column[:449:-1] for column in steps))
    for step in zip(*(column[300:450] for column in steps), strict=True):
        stepped.update(*step)
        assert stepped.prob(step[0], step[1], step[3]) > 0
    stepped.merge(pickle.loads(pickle.dumps(other)))
    assert stepped.count == 600
    assert stepped.stationary(policy) == pytest.approx(whole.stationary(policy))
    twin = whole.copy()
    twin.update(*walk((6, 5), 600, seed=1, slip=0.9))
    assert twin.value(policy) != whole.value(policy) == pytest.approx(stepped.value(policy))


def test_samples_follow_prob():
    model = fitted((6,), *walk((6,), 500))
    drawn = model.sample([[2]] * 20_000, 1, seed=0)
    expected = model.prob([[2]] * 6, 1, np.arange(6)[:, None])
    assert np.bincount(drawn[:, 0], minlength=6) / 20_000 == pytest.approx(expected, abs=0.015)


def test_continuous_rewards_keep_their_mean():
    states, actions, _, following = walk((6,), 20_000)
    rewards = np.random.default_rng(0).normal(states[:, 0] ** 2 * actions, 3.0)
    model, policy = fitted((6,), states, actions, rewards, following), np.tile([0.3, 0.7], (6, 1))
    expected = model.stationary(policy) @ (0.7 * np.arange(6) ** 2)
    assert model.value(policy) == pytest.approx(expected, rel=0.02)


def coins(count, steps):
    """Coins that turn to 0 with chance 0.3 and to 1 with 0.1. Action 1 makes the first's 0.5."""
    rng = np.random.default_rng(0)
    states, actions = rng.integers(2, size=(steps, count)), rng.integers(2, size=steps)
    flips = rng.random((steps, count)) < np.where(states, 0.3, 0.1)
    flips[:, 0] |= (actions == 1) & (states[:, 0] == 0) & (rng.random(steps) < 4 / 9)
    model = ct.rl.TransitionModel(gym.spaces.MultiBinary(count), 2)
    model.update(states, actions, states[:, 0], states ^ flips)
    model.update_starts(np.zeros(count, int))
    return model, states, actions


@pytest.mark.parametrize("count", [12, 40], ids=["listed", "by rollouts"])
def test_many_independent_fields(count):
    model, states, actions = coins(count, 3000)

    def policy(batch):
        return np.tile([0.0, 1.0], (len(batch), 1))

    with pytest.warns(ct.rl.CoverageWarning, match="never showed"):
        assert model.value(policy) == pytest.approx(0.5 / 0.8, abs=0.03)
        assert model.value(policy, discount=0.5) == pytest.approx(0.5 / 0.9, abs=0.04)
        assert model.rollout(policy, 8000, seed=0)[:, 1:].mean() == pytest.approx(0.25, abs=0.02)
        ratios = model.density_ratio(policy, states[:200], actions[:200])
    assert ((ratios > 0) == (actions[:200] == 1)).all() and model.unseen_share(policy) > 0.5
    if count == 40:
        with pytest.raises(ValueError, match="rollout"):
            model.stationary(policy)


def test_a_rollout_values_rewards_as_the_listing_does(monkeypatch):
    rng = np.random.default_rng(0)
    states, actions = rng.integers(6, size=1200), rng.integers(2, size=1200)
    model = ct.rl.TransitionModel(6, 2)
    model.update(states, actions, rng.exponential(size=1200), rng.integers(6, size=1200))
    policies = np.eye(2)[rng.integers(2, size=(3, 6))]
    listed = list(map(model.value, policies))
    monkeypatch.setattr(model, "_listing", lambda: None)
    assert list(map(model.value, policies)) == pytest.approx(listed, abs=0.004)


def test_density_ratios_by_rollouts():
    rng = np.random.default_rng(0)
    states, actions = rng.integers(2, size=(4000, 30)), rng.integers(2, size=4000)
    following = np.column_stack([actions, rng.integers(2, size=(4000, 29))])
    model = ct.rl.TransitionModel(gym.spaces.MultiBinary(30), 2)
    model.update(states, actions, 0.0, following)
    with pytest.warns(ct.rl.CoverageWarning):
        ratios = model.density_ratio(lambda batch: [[0.2, 0.8]] * len(batch), states, actions)
    expected = np.where(states[:, 0], 1.6, 0.4) * np.where(actions, 1.6, 0.4)
    assert ratios == pytest.approx(expected, rel=0.2)


def test_a_goal_that_was_reached_once_ends_the_episode():
    states, actions, rewards, following = (column[:600] for column in walk((12,), 600))
    kept = (states[:, 0] < 11) & (following[:, 0] < 11)
    model = fitted((12,), states[kept], actions[kept], rewards[kept], following[kept])
    model.update([10], 1, 0.0, [11], terminated=True)
    model.update_starts([0])
    assert model.stationary(np.tile([0.1, 0.9], (12, 1)))[11] == 0


def test_two_rooms_with_no_door_have_no_single_distribution():
    model = ct.rl.TransitionModel(4, 1)
    model.update([0, 1, 2, 3] * 50, 0, 0.0, [1, 0, 3, 2] * 50)
    with pytest.raises(ValueError, match=r"no single stationary distribution.*2 separate"):
        model.stationary([[1]] * 4)
    model.update_starts(3)
    assert model.stationary([[1]] * 4) == pytest.approx([0, 0, 0.5, 0.5])


GOOD = np.full((5, 2), 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: w.value(GOOD * 1.1), "sum to 1"),
        (lambda w: w.value(GOOD.T), r"shape \(2, 5\), not \(5, 2\)"),
        (lambda w: w.value(GOOD * np.nan), "NaN"),
        (lambda w: w.value(GOOD + np.array([-1, 1])), "negative"),
        (lambda w: w.stationary(lambda batch: [0.5, 0.5]), "a row for each state"),
        (lambda w: w.rollout(lambda batch: [[1, 1]], 5), "sum to 1"),
        (lambda w: w.value(GOOD, discount=0.9), "update_starts"),
        (lambda w: w.value(GOOD, discount=1), "below 1"),
        (lambda w: w.update([[0], [1]], 0, [1, np.nan], [[0], [1]]), "reward.*NaN"),
        (lambda w: w.update([[0], [1]], 0, 1, [[0], [5]]), "not 5"),
        (lambda w: w.update([[0], [1]], 0, 1, [[0], [5]], [True, False]), "not 5"),
        (lambda w: w.update([[0], [1]], 0, 1, [[0]] * 3), "next_state is a batch"),
        (lambda w: w.update([0], 2, 1, [0]), "'action'.*not 2"),
        (lambda w: w.merge(ct.rl.TransitionModel({0: 5}, 3)), "'action'"),
        (lambda w: ct.rl.TransitionModel(5, 2).value(GOOD), "no steps"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    model = fitted((5,), *walk((5,), 200))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert pickle.dumps(model) == before


def test_the_memory_cap_leaves_the_model_intact():
    model = ct.rl.TransitionModel({"x": 99, "y": 99}, 4, max_bytes=20_000)
    with pytest.raises(MemoryError, match="max_bytes=20000"):
        model.update(*walk((99, 99), 5000))
    assert model.count == model.nbytes == 0


def test_a_policy_in_a_table_is_read_by_its_labels():
    model = ct.rl.TransitionModel({"room": ["a", "b"]}, ["stay", "go"])
    model.update(list("aabb") * 20, ["stay", "go"] * 40, [0, 1] * 40, list("abba") * 20)
    table = pd.DataFrame({"go": [0.1, 0.9], "stay": [0.9, 0.1]}, index=["b", "a"])
    assert model.stationary(table) == pytest.approx([0.1, 0.9])
    assert model.value(table) == pytest.approx(0.18)
    assert model.value(lambda states: table.loc[states[:, 0]]) == pytest.approx(0.18)
    assert model.value(pd.DataFrame([[0.1, 0.9], [0.9, 0.1]])) == pytest.approx(0.18)
    with pytest.raises(ValueError, match="named after each action"):
        model.value(table.rename(columns={"go": "leave"}))
    with pytest.raises(ValueError, match="each of the 2 states once"):
        model.value(table.loc[["a", "a"]])


def test_a_policy_from_a_crosstab():
    states, actions, rewards, following = walk((2, 3), 600)
    model = ct.rl.TransitionModel({"row": 2, "column": 3}, 4)
    model.update(states, actions, rewards, following)
    log = pd.DataFrame(states, columns=["row", "column"])
    table = pd.crosstab([log.row, log.column], actions, normalize="index")
    expected = model.stationary(table.to_numpy().reshape(2, 3, 4))
    assert model.stationary(table.swaplevel().iloc[::-1, ::-1]) == pytest.approx(expected)


def test_missing_next_states_in_a_batch():
    model = ct.rl.TransitionModel({"row": 2, "column": 2}, 1)
    with pytest.raises(ValueError, match="None only for steps that terminated"):
        model.update([(0, 0), (0, 1)], 0, 1, None, [False, True])
    following = np.array([[[0, 1], [9, 9]]] * 3)
    model.update(np.zeros((3, 2, 2), int), 0, 1, following, [[False, True]] * 3)
    assert (model.count, model.prob((0, 0), 0, (0, 1))) == (6, 1)
