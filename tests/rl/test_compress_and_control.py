"""Compress and Control against its definition, built from separate estimators."""

import math
import pickle
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import contextree as ct

FIELDS = {"x": 3, "y": 5}
STATES = list(np.ndindex(3, 5))


def random_steps(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        rng.integers([3, 5], size=(count, 2)),
        rng.integers(2, size=count),
        rng.choice([-1, 0, 0.1], count),
        rng.random(count) < 0.1,
        rng.random(count) < 0.1,
    ]


def escape_weight(ends, start, end, horizon):
    """One over the Kaplan–Meier chance of no cut from `start` to `end`, among episodes `ends`."""
    lengths = [length for length, _ in ends]
    limit = max(lengths, default=0)
    cuts = ends.count((limit, True))
    if (
        cuts >= 3
        and end <= limit < start + horizon
        and cuts > sum(n > start for n in lengths) / 100
    ):
        return 0
    longer = {at: sum(n > at for n in lengths) for at in range(start + 1, end)}
    return math.prod(1 + ends.count((at, True)) / count for at, count in longer.items() if count)


def known_returns(steps, horizon, streams=None, discount=1.0):
    episodes, ends = defaultdict(list), []
    for at, (state, action, reward, terminated, truncated) in enumerate(zip(*steps, strict=True)):
        episode = episodes[streams and streams[at]]
        episode.append((state, action, reward))
        end, first = len(episode), len(episode) - horizon
        for start in range(max(first, 0), end if terminated else first + 1):
            z = math.fsum(discount**k * step[2] for k, step in enumerate(episode[start:]))
            if weight := escape_weight(ends, start, end, horizon):
                yield *episode[start][:2], z, weight
        if terminated or truncated:
            ends.append((end, not terminated))
            episode.clear()


def by_definition(returns, kind=ct.BinarizedCTW, fields=FIELDS):
    models = defaultdict(lambda: kind(fields=fields))
    for state, action, z, weight in returns:
        models[action, z].update(state, weight)
    sums, weights = np.zeros((2, 15, 2))
    for (action, z), model in models.items():
        weight = model.prob(STATES) * (model.count + 0.5)
        sums[:, action] += z * weight
        weights[:, action] += weight
    return sums / weights


@pytest.mark.parametrize("horizon", [1, 3, 1000])
def test_batches_and_single_steps_match_the_definition(horizon):
    steps = random_steps(300)
    returns = list(known_returns(steps, horizon))
    batched, stepped, chunked = (ct.rl.CompressAndControl(FIELDS, 2, horizon) for _ in range(3))
    batched.update(*steps)
    for step in zip(*steps, strict=True):
        stepped.update(*step)
    for start in range(0, 300, 7):
        chunked.update(*(column[start : start + 7] for column in steps))
        chunked = pickle.loads(pickle.dumps(chunked))
    for agent in (batched, stepped, chunked):
        assert agent.count == len(returns)
        assert agent.values(STATES) == pytest.approx(by_definition(returns), rel=1e-9)
    assert np.array_equal(batched.values(STATES * 20)[-15:], batched.values(STATES))
    values, chances = batched.return_distribution((1, 2), 1)
    assert values.tolist() == sorted({z for _, action, z, _ in returns if action == 1})
    assert (chances.sum(), values @ chances) == pytest.approx((1, batched.values((1, 2))[1]))


@pytest.mark.parametrize("width", [5, 5000], ids=["tabulated", "asked state by state"])
def test_questions_between_steps_leave_no_trace(width):
    steps, fields = random_steps(200), {"x": 3, "y": width}
    asked, quiet = (ct.rl.CompressAndControl(fields, 2, 3) for _ in range(2))
    for step in zip(*steps, strict=True):
        asked.update(*step), quiet.update(*step)
        assert np.array_equal(asked.values(step[0]), quiet.copy().values(step[0]))
    expected = by_definition(known_returns(steps, 3), fields=fields)
    assert asked.values(STATES) == pytest.approx(expected, rel=1e-9)


def test_streams_are_kept_apart():
    runs = [random_steps(100, seed) for seed in range(3)]
    interleaved = [np.stack(it, 1).reshape(300, *it[0].shape[1:]) for it in zip(*runs, strict=True)]
    expected = by_definition(known_returns(interleaved, 4, [0, 1, 2] * 100))
    stepped, vectorised = (ct.rl.CompressAndControl(FIELDS, 2, 4) for _ in range(2))
    for t in range(100):
        rows = [[column[t] for column in steps] for steps in runs]
        vectorised.update(*zip(*rows, strict=True), stream=range(3))
        for stream, row in enumerate(rows):
            stepped.update(*row, stream=stream)
    assert stepped.values(STATES) == pytest.approx(expected)
    assert vectorised.values(STATES) == pytest.approx(expected)


def test_truncation_is_not_termination():
    for ends, returns in [((True, False), [1, 2]), ((False, True), [2]), ((True, True), [1, 2])]:
        agent = ct.rl.CompressAndControl(2, 1, horizon=2)
        for _ in range(2):
            agent.update(0, 0, 1, False, False)
            agent.update(0, 0, 1, *ends)
        assert agent.return_distribution(0, 0)[0].tolist() == returns


@pytest.mark.parametrize("bucket", [0.5, lambda z: round(2 * z) / 2])
def test_returns_are_bucketed(bucket):
    steps = random_steps(200)
    steps[2] = np.random.default_rng(1).normal(size=200)
    agent = ct.rl.CompressAndControl(FIELDS, 2, 3, bucket=bucket)
    agent.update(*steps)
    returns = [(*pair, round(2 * z) / 2, weight) for *pair, z, weight in known_returns(steps, 3)]
    assert agent.values(STATES) == pytest.approx(by_definition(returns))


def test_another_state_model():
    steps, model = random_steps(600), ct.FrequencyEstimator(fields=FIELDS)
    agent = ct.rl.CompressAndControl(FIELDS, 2, 2, state_model=model)
    agent.update((0, 0), 0, 4, True, False)
    assert agent.values((1, 1)).tolist() == [4, 0]  # an unseen state, and an untried action
    agent.update(*steps)
    first = [(0, 0)], [0], [4], [True], [False]
    joined = [np.concatenate(pair) for pair in zip(first, steps, strict=True)]
    expected = by_definition(known_returns(joined, 2), ct.FrequencyEstimator)
    assert agent.values(STATES) == pytest.approx(expected)
    assert model.count == 0
    with pytest.raises(ValueError, match="state_model"):
        ct.rl.CompressAndControl(7, 2, 2, state_model=model)


def test_bayes_rule_survives_probabilities_below_the_range_of_floats():
    rows = np.random.default_rng(0).integers(2, size=(3, 1024))
    space = gym.spaces.MultiBinary(1024)
    agent = ct.rl.CompressAndControl(space, 1, 1, state_model=ct.BinarizedCTW(bits=1024))
    agent.update(rows[[0, 1] * 20], 0, [3, 5] * 20, True, False)
    assert agent.values(rows[:2]).ravel() == pytest.approx([3, 5])
    assert 3 <= agent.values(rows[2])[0] <= 5


def test_acting_is_epsilon_greedy_with_fair_ties():
    agent = ct.rl.CompressAndControl(2, gym.spaces.Discrete(4, start=10), 1)
    agent.update([0] * 4, [10, 11, 12, 13], [0, 1, 1, -1], True, False)
    rng = np.random.default_rng(0)
    singles = [agent.act(0, 0.2, rng) for _ in range(10_000)]
    assert type(singles[0]) is int
    assert agent.act([0] * 10_000, 0.2, 0).tolist() == singles
    assert np.bincount(singles)[10:] / 10_000 == pytest.approx([0.05, 0.45, 0.45, 0.05], abs=0.015)
    with pytest.raises(ValueError, match="epsilon"):
        agent.act(0, math.nan)


def test_control_learns_blackjack():
    env, rng = gym.make("Blackjack-v1", sab=False), np.random.default_rng(0)
    agent = ct.rl.CompressAndControl(env.observation_space, env.action_space, horizon=25)
    state, _ = env.reset(seed=0)
    for _ in range(6000):
        action = agent.act(state, 0.2, rng)
        following, reward, terminated, truncated, _ = env.step(action)
        agent.update(state, action, reward, terminated, truncated)
        state = env.reset()[0] if terminated else following
    assert agent.act([(20, 10, 0), (19, 5, 0), (9, 10, 0), (11, 10, 0)]).tolist() == [0, 0, 1, 1]


def fails_on_large(z):
    return {True: z}[z < 50] if z < 500 else math.nan


@pytest.mark.parametrize(
    ("column", "value", "error", "message"),
    [
        (0, (3, 0), ValueError, "'x'.*not 3"),
        (1, 2, ValueError, "'action'.*not 2"),
        (2, math.nan, ValueError, "reward.*NaN"),
        (2, math.inf, ValueError, "reward.*inf"),
        (2, 100, KeyError, "False"),
        (2, 1000, ValueError, "bucket.*NaN"),
    ],
)
def test_a_bad_step_changes_nothing(column, value, error, message):
    agent = ct.rl.CompressAndControl(FIELDS, 2, 5, bucket=fails_on_large)
    agent.update(*random_steps(50))
    before, steps = pickle.dumps(agent), random_steps(50, seed=1)
    steps[column][-1], steps[3][-1] = value, True
    for bad in (steps, [part[-1] for part in steps]):
        with pytest.raises(error, match=message):
            agent.update(*bad)
        assert pickle.dumps(agent) == before


def test_limits_change_nothing():
    model = ct.BinarizedCTW(bits=16, max_bytes=100_000)
    capped = ct.rl.CompressAndControl(2**16, 1, 2, state_model=model)
    free = ct.rl.CompressAndControl(2**16, 1, 2)
    states = np.random.default_rng(0).integers(2**16, size=5000)
    cases = [
        (capped, states % 20, MemoryError, "max_bytes=100000"),
        (free, np.arange(5000), ValueError, "bucket"),
    ]
    for agent, rewards, error, message in cases:
        agent.update(states[:9], 0, rewards[:9], False, False)
        before = pickle.dumps(agent), agent.nbytes
        with pytest.raises(error, match=message):
            agent.update(states, 0, rewards, False, False)
        assert (pickle.dumps(agent), agent.nbytes) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"horizon": 0}, "horizon"), ({"actions": 0}, "action"), ({"bucket": -1.0}, "bucket")],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ValueError, match=message):
        ct.rl.CompressAndControl(**{"states": 2, "actions": 2, "horizon": 1, **arguments})


@pytest.mark.parametrize("states", [0, [0, 1]])
@pytest.mark.parametrize(
    "use", [repr, pickle.dumps, lambda q: q.values(0), lambda q: q.update(0, 0, 1, True, False)]
)
def test_a_bucket_that_uses_its_own_agent_raises(use, states):
    pending = [use]

    def bucket(value):
        if pending:
            pending.pop()(q)
        return value

    q = ct.rl.CompressAndControl(2, 1, 1, bucket=bucket)
    with pytest.raises(RuntimeError, match="bucket must not use"):
        q.update(states, 0, 1.0, True, False)
    assert q.count == 0
    q.update(0, 0, 1.0, True, False)
    assert q.count == 1


def episodes(count, ending, cut, seed=0):
    """Steps that pay 1 and terminate with chance `ending`. `cut(length, rng)` says to truncate."""
    rng, rows, length = np.random.default_rng(seed), [], 0
    for _ in range(count):
        length += 1
        rows.append((rng.random() < ending, cut(length, rng)))
        length *= not any(rows[-1])
    return np.zeros(count, int), 0, 1.0, *np.transpose(rows)


@pytest.mark.parametrize("discount", [1.0, 0.9])
@pytest.mark.parametrize(
    "cut",
    [
        lambda n, _: n == 12,
        lambda _, rng: rng.random() < 0.1,
        lambda n, rng: n >= rng.integers(5, 30),
    ],
    ids=["a time limit", "at random", "more likely with age"],
)
def test_values_are_right_when_episodes_are_cut(cut, discount):
    agent = ct.rl.CompressAndControl(1, 1, horizon=10, discount=discount)
    agent.update(*episodes(60_000, 0.1, cut))
    truth = sum((0.9 * discount) ** k for k in range(10))
    assert agent.values(0) == pytest.approx([truth], rel=0.03)


@pytest.mark.parametrize("ending", [0, 0.1])
def test_a_horizon_past_the_time_limit_is_refused(ending):
    agent = ct.rl.CompressAndControl(1, 1, horizon=20)
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match=r"truncated at 10 steps.*horizon=20"):
        agent.update(*episodes(500, ending, lambda n, _: n == 10))
    assert pickle.dumps(agent) == before


def test_a_limit_that_hardly_any_episode_reaches_costs_little():
    agent = ct.rl.CompressAndControl(1, 1, horizon=1000)
    agent.update(*episodes(20_000, 0.5, lambda n, _: n == 9))
    assert agent.values(0) == pytest.approx([2], rel=0.03) and agent.count > 17_000


def test_discounted_returns_are_exact_while_few_and_keep_their_mean_when_many():
    steps, model = random_steps(6000), ct.FrequencyEstimator(fields=FIELDS)
    steps[4][:] = False
    few = ct.rl.CompressAndControl(FIELDS, 2, 2, discount=0.5)
    few.update(*steps)
    assert few.values(STATES) == pytest.approx(by_definition(known_returns(steps, 2, None, 0.5)))
    steps[2] = steps[2] + steps[0][:, 0]
    many = ct.rl.CompressAndControl(FIELDS, 2, 30, discount=0.9, state_model=model)
    many.update(*steps)
    returns = defaultdict(list)
    for state, action, z, _ in known_returns(steps, 30, None, 0.9):
        returns[*state, action].append(z)
    means = [[np.mean(returns[*state, action]) for action in (0, 1)] for state in STATES]
    assert many.values(STATES) == pytest.approx(np.array(means), rel=0.02)
    assert len(many.return_distribution((0, 0), 0)[0]) < 80


def test_masks_rule_actions_out():
    agent, rng = ct.rl.CompressAndControl(1, 3, horizon=1), np.random.default_rng(0)
    agent.update([0, 0, 0], [0, 1, 2], [3.0, 2.0, 1.0], True, False)
    assert agent.act(0, mask=np.array([0, 1, 1], np.int8)) == 1
    assert set(agent.act([0] * 99, 1.0, rng, mask=[True, False, True])) == {0, 2}
    assert agent.act([0, 0], mask=[[1, 1, 1], [0, 0, 1]]).tolist() == [0, 2]
    for mask in ([0, 0, 0], [1, 1], [0, 1, 2]):
        with pytest.raises(ValueError, match="mask"):
            agent.act(0, mask=mask)


@pytest.mark.parametrize("mode", list(gym.vector.AutoresetMode))
def test_update_vector_learns_the_real_steps_in_each_mode(mode):
    envs = gym.make_vec("Blackjack-v1", 8, "sync", {"autoreset_mode": mode})
    agent, rng = (
        ct.rl.CompressAndControl(envs.single_observation_space, 2, 25),
        np.random.default_rng(0),
    )
    states, _ = envs.reset(seed=0)
    for _ in range(600):
        actions = (states[0] < 20) & (rng.random(8) < 0.8)
        following, rewards, terminated, truncated, _ = envs.step(actions.astype(int))
        agent.update_vector(envs, states, actions, rewards, terminated, truncated)
        if mode is gym.vector.AutoresetMode.DISABLED and terminated.any():
            following, _ = envs.reset(options={"reset_mask": terminated})
        states, agent = following, agent.copy()
    assert agent.values((20, 10, 0))[0] == pytest.approx(0.43, abs=0.15)
