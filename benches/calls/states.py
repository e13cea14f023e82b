"""The estimators of distributions over states, and reinforcement learning."""

from collections import Counter, defaultdict
from functools import partial

import gymnasium as gym
import numpy as np

import contextree as ct
from calls import alternatives as plain
from calls.groups import each, group, keeping, markov, walk


@group(states=3000, values=6)
def densities(rng, states, values):
    sizes = [values, 7, 3, 4]
    fields, rows = dict(enumerate(sizes)), walk(rng, states, sizes)
    listed, table = list(map(tuple, rows.tolist())), plain.Table(sizes).update(rows)
    counts, kinds = Counter(listed), (ct.BinarizedCTW, ct.FrequencyEstimator)
    one, look = each(lambda it: counts.update([it]), listed), each(counts.get, listed)

    def learn():
        return plain.Table(sizes).update(rows)

    for kind in kinds:
        name, model = kind.__name__, kind(fields=fields)
        model.update(rows)
        yield f"{name}.update, one", each(model.copy().update, listed), one
        yield f"{name}.update", lambda k=kind: k(fields=fields).update(rows), learn
        for call in ("prob", "log2_prob", "pseudo_count"):
            ask = getattr(model, call)
            yield f"{name}.{call}, one", each(ask, listed), look
            yield f"{name}.{call}", lambda ask=ask: ask(rows), lambda: table.prob(rows)
        yield f"{name}.pmf", model.pmf, table.pmf
        yield f"{name}.marginal", lambda m=model: m.marginal(1), lambda: table.pmf().sum((0, 2, 3))
        yield f"{name}.entropy", lambda m=model: m.entropy(), lambda: np.log2(table.pmf()).sum()
        yield f"{name}.divergence", lambda m=model: m.divergence(m), lambda: np.log2(table.pmf())
        for label, n in {", one": 1, "": states}.items():
            draws = (lambda it=it, n=n: it.sample(n) for it in (model, table))
            yield f"{name}.sample{label}", *draws
        yield f"{name}.merge", lambda m=model: m.copy().merge(m), lambda: counts + counts
        space = gym.spaces.MultiDiscrete(sizes)
        yield f"{name}.from_space", partial(kind.from_space, space), partial(plain.Table, sizes)
        yield from keeping(name, model, counts)
    inputs, x, y = dict(enumerate(sizes[:3])), rows[:, :3], rows[:, 3]
    tree = ct.ConditionalCTW(inputs, 4)
    tree.update(x, y)
    step = each(lambda it, twin=tree.copy(): twin.update(it[:3], it[3]), listed)  # noqa: B008
    yield "ConditionalCTW.update, one", step, one
    yield "ConditionalCTW.update", lambda: ct.ConditionalCTW(inputs, 4).update(x, y), learn
    yield "ConditionalCTW.predict, one", each(tree.predict, x), each(table.predict, x)
    yield "ConditionalCTW.predict", lambda: tree.predict(x), lambda: table.predict(x)
    yield "ConditionalCTW.prob", lambda: tree.prob(x, y), lambda: table.predict(x)
    yield "ConditionalCTW.relevance", tree.relevance, lambda: [plain.entropy(it, y) for it in x.T]
    yield "ConditionalCTW.merge", lambda: tree.copy().merge(tree), lambda: counts + counts
    yield from keeping("ConditionalCTW", tree, counts)


@group(steps=3000, width=6, actions=3)
def control(rng, steps, width, actions):
    fields, path = {"x": width, "y": 8}, walk(rng, steps + 1, [width, 8])
    states, taken = path[:-1], rng.integers(actions, size=steps)
    paid, listed = (states[:, 1] == 0) * 1.0, list(map(tuple, states.tolist()))
    log = list(zip(listed, taken.tolist(), paid.tolist(), strict=True))
    means = defaultdict(lambda: [0.0] * actions)

    def average(step):
        means[step[0]][step[1]] += 0.1 * (step[2] - means[step[0]][step[1]])

    def learn():
        agent = ct.rl.CompressAndControl(fields, actions, horizon=10)
        agent.update(states, taken, paid, False, False)
        return agent

    def act_and_learn(step):
        return stepped.act(step[0]), stepped.update(*step, False, False)

    agent, stepped, name = learn(), learn(), "CompressAndControl"
    choose, one = each(lambda it: np.argmax(means[it]), listed), each(average, log)
    yield f"{name}.update", learn, lambda: list(map(average, log))
    yield f"{name}.act", each(agent.act, listed), choose
    yield f"{name}.act and update", each(act_and_learn, log), lambda: (choose(), one())
    yield f"{name}.values", lambda: agent.values(states), lambda: [means[it] for it in listed]
    yield (
        f"{name}.return_distribution",
        each(lambda it: agent.return_distribution(it, 0), listed),
        choose,
    )
    yield from keeping(name, agent, dict(means))

    flat, size = path @ [8, 1], 8 * width
    rows, policy = np.column_stack([flat[:-1], taken, flat[1:]]), np.full(actions, 1 / actions)

    def fit():
        model = ct.rl.TransitionModel(fields, actions)
        model.update(states, taken, paid, path[1:]), model.update_starts(listed[0])
        return model

    def evaluate(call):
        return getattr(fit(), call)(grid, discount=0.9)

    def solve():
        counted = plain.Table((size, actions, size)).update(rows)
        return plain.stationary(counted, np.tile(policy, (size, 1)))

    world, table, name = fit(), plain.Table((size, actions, size)).update(rows), "TransitionModel"
    grid, grown = np.tile(policy, (width, 8, 1)), fit()
    yield f"{name}.update, one", each(lambda it: grown.update(*it, it[0]), log), one
    for call in ("stationary", "value", "unseen_share"):
        yield f"{name}.update and {call}", partial(evaluate, call), solve
    yield f"{name}.density_ratio", partial(world.density_ratio, grid, states, taken), solve
    yield f"{name}.rollout", lambda: world.rollout(grid, steps), lambda: markov(rng, steps, size)
    yield f"{name}.prob", lambda: world.prob(states, taken, path[1:]), lambda: table.prob(rows)
    draw = each(lambda it: rng.choice(size, p=table.predict(it[:2])), rows)
    yield f"{name}.sample, one", each(lambda it: world.sample(*it[:2]), log), draw
    yield f"{name}.update_starts", lambda: grown.update_starts(states), lambda: Counter(listed)
    counts = Counter(map(tuple, rows.tolist()))
    yield f"{name}.merge", lambda: world.copy().merge(world), lambda: counts + counts
    yield from keeping(name, world, counts)


@group(frames=50, height=42, environments=4)
def exploration(rng, frames, height, environments):
    scene = rng.integers(256, size=(height // 6, 7, 3), dtype=np.uint8).repeat(30, 0).repeat(24, 1)
    screens = [np.roll(scene, at, 1) for at in range(50)]
    model, seen = ct.rl.FrameDensity((height, 42)), Counter()
    batch = np.resize([model.quantize(screen) for screen in screens], (frames, height, 42))

    def count(frames):
        seen.update(frame.tobytes() for frame in frames)

    def shrink(screen):
        return screen.reshape(height, 5, 42, 12).mean((1, 3)) // 32

    yield "FrameDensity.quantize", each(model.quantize, screens), each(shrink, screens)
    for call in ("update", "pseudo_count", "log2_prob"):
        ask = getattr(model, call)
        yield f"FrameDensity.{call}, one", each(ask, batch), each(count, batch[:, None])
        yield f"FrameDensity.{call}", lambda ask=ask: ask(batch), lambda: count(batch)
    yield from keeping("FrameDensity", model, seen)
    env = ct.rl.ExplorationBonus(gym.wrappers.Autoreset(gym.make("Blackjack-v1")))
    env.reset(seed=0)
    yield "ExplorationBonus.step", lambda: env.step(1), lambda: seen.update(env.env.step(1)[:1])
    yield "ExplorationBonus.reset", env.reset, env.env.reset
    envs = ct.rl.VectorExplorationBonus(gym.make_vec("Blackjack-v1", environments))
    hits, _ = [1] * environments, envs.reset(seed=0)
    bare = lambda: seen.update(zip(*envs.env.step(hits)[0], strict=True))  # noqa: E731
    yield "VectorExplorationBonus.step", lambda: envs.step(hits), bare
    yield "VectorExplorationBonus.reset", envs.reset, envs.env.reset
    states, agent = envs.reset()[0], ct.rl.CompressAndControl(envs.single_observation_space, 2, 5)
    step = envs, states, hits, np.ones(environments), np.array(hits, bool), False
    tally = partial(seen.update, list(zip(*states, strict=True)))
    yield "CompressAndControl.update_vector", lambda: agent.update_vector(*step), tally
