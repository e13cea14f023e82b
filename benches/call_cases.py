"""The calls that `every_call` times, in groups that share their input, which is drawn afresh."""

import bz2
import copy
import io
import itertools
import json
import pickle
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import call_alternatives as plain
import gymnasium as gym
import numpy as np

import contextree as ct

Work = Callable[[], object]
Cases = Callable[..., Iterator[tuple[str, Work, Work]]]
# Each group yields a call's name, the call, and its alternative. It comes with its usual sizes.
GROUPS: dict[str, tuple[Cases, dict[str, int]]] = {}


def group(**usual: int) -> Callable[[Cases], Cases]:
    return lambda cases: GROUPS.setdefault(cases.__name__, (cases, usual))[0]


def each(call, items) -> Work:
    """Calls with the next item each time, so that no one answer is asked for again and again."""
    items = itertools.cycle(items)
    return lambda: call(next(items))


def markov(rng, n, alphabet):
    """Each symbol is a skewed draw, shifted by what the last symbol chooses."""
    shifts, x = rng.integers(alphabet, size=alphabet).tolist(), [0]
    for draw in (rng.zipf(1.7, n) % alphabet).tolist():
        x.append((shifts[x[-1]] + draw) % alphabet)
    return np.array(x[1:])


def walk(rng, n, sizes):
    return (rng.choice([-1, 0, 0, 1], (n, len(sizes))).cumsum(0)) % sizes


def keeping(name, model, alternative):
    yield f"{name}.copy", model.copy, lambda: copy.deepcopy(alternative)
    yield (
        f"pickle {name}",
        *(lambda it=it: pickle.loads(pickle.dumps(it)) for it in (model, alternative)),
    )


def estimator(name, make, x, depth, alphabet):
    symbols, model, stepped, counts = x.tolist(), make(), make(), plain.Ngrams(depth, alphabet)
    model.update(x), stepped.update(x), counts.update(symbols)
    coded, lines = ct.encode(x, make()), [symbols[at : at + 20] for at in range(0, len(x), 20)]

    def count():
        return plain.Ngrams(depth, alphabet).update(symbols)

    def try_one():
        with model.rollback():
            model.update(1)

    one, line = each(counts.update, [[it] for it in symbols]), each(counts.update, lines)
    yield f"{name}.update, one", each(stepped.update, symbols), one
    yield f"{name}.prob", each(model.prob, symbols), each(counts.prob, symbols)
    yield f"{name}.predict", model.predict, counts.predict
    yield f"{name}.top", lambda: model.top(5), lambda: counts.top(5)
    yield f"{name}.rollback", try_one, one
    yield f"{name}.observe", each(stepped.observe, symbols), each(counts.observe, symbols)
    yield f"{name}.sample, one", lambda: model.sample(1), lambda: counts.sample(1)
    yield f"{name}.sample", lambda: model.sample(len(x)), lambda: counts.sample(len(x))
    yield f"{name}.code_length, a line", each(model.code_length, lines), line
    yield f"{name}.score, a line", each(lambda it: model.score(it), lines), line
    send = each(lambda it: (ct.encode(it, stepped), stepped.update(it)), lines)
    yield f"encode and {name}.update, a line", send, line
    for call in ("update", "surprisal", "trace"):
        yield f"{name}.{call}", lambda call=call: getattr(make(), call)(x), count
    yield f"{name}.update_many", lambda: make().update_many(lines), count
    yield f"{name}.score_many", lambda: model.score_many(lines), count
    yield f"encode, {name}", lambda: ct.encode(x, make()), count
    yield f"decode, {name}", lambda: ct.decode(coded, make()), count
    yield f"Encoder.encode, {name}, a line", each(ct.Encoder(model).encode, lines), line
    yield f"Decoder.decode, {name}", lambda: ct.Decoder(make()).decode(coded), count
    yield from keeping(name, model, counts)


@group(symbols=3000, alphabet=20, depth=3)
def trees(rng, symbols, alphabet, depth):
    x = markov(rng, symbols, alphabet)
    for name in ("CTW", "CTS", "MarkovKT", "DecomposedCTW", "HierarchicalCTW"):
        if kind := getattr(ct, name, None):
            yield from estimator(name, lambda k=kind: k(depth, alphabet), x, depth, alphabet)


@group(symbols=3000, alphabet=2)
def memoryless(rng, symbols, alphabet):
    x = markov(rng, symbols, alphabet)
    yield from estimator("KT", lambda: ct.KT(alphabet), x, 0, alphabet)
    yield from estimator("PTW", lambda: ct.PTW(ct.KT(alphabet)), x, 0, alphabet)
    yield from estimator("PiecewiseKT", lambda: ct.PiecewiseKT(alphabet), x, 0, alphabet)


@group(symbols=5000, alphabet=2)
def analyses(rng, symbols, alphabet):
    x = np.hstack([markov(rng, symbols // 2, alphabet) for _ in range(2)])
    y, model = np.roll(x, 2) * (rng.random(symbols) < 0.5), ct.CTW(3, alphabet)
    model.update(x)
    source, series = model.map_tree().to_source(), [x, y, rng.permutation(x)]

    def rate():
        return plain.entropy_rate(x)

    def flows():
        return [plain.transfer_entropy(*pair, 16) for pair in itertools.permutations(series, 2)]

    def bootstrap():
        return [plain.entropy_rate(x[at:]) for at in range(100)]

    yield "entropy_rate", lambda: ct.entropy_rate(x), rate
    yield "entropy_rate_posterior", lambda: ct.entropy_rate_posterior(x, 100), bootstrap
    yield "change_points", lambda: ct.change_points(x), lambda: plain.best_cut(x)
    flow = (lambda: ct.directed_information(x, y)), (lambda: plain.transfer_entropy(x, y, 16))
    yield "directed_information", *flow
    yield "information_network", lambda: ct.information_network(series), flows
    yield "CTW.map_tree", model.map_tree, rate
    yield "CTW.top_trees", lambda: model.top_trees(10), rate
    yield "CTW.sample_trees", lambda: model.sample_trees(10), rate
    yield "TreeSource.sample", lambda: source.sample(symbols), lambda: markov(rng, symbols, 2)
    yield "TreeSource.surprisal", lambda: source.surprisal(x), rate
    chances = rng.dirichlet(np.ones(alphabet))
    pieces = ct.sources.PiecewiseIID([chances], [symbols])
    yield "PiecewiseIID.sample", pieces.sample, lambda: rng.choice(alphabet, symbols, p=chances)
    yield "PiecewiseIID.surprisal", lambda: pieces.surprisal(x), lambda: -np.log2(chances)[x]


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
    env = ct.rl.ExplorationBonus(gym.wrappers.Autoreset(gym.make("Blackjack-v1")))
    env.reset(seed=0)
    yield "ExplorationBonus.step", lambda: env.step(1), lambda: seen.update(env.env.step(1)[:1])
    envs = ct.rl.VectorExplorationBonus(gym.make_vec("Blackjack-v1", environments))
    hits, _ = [1] * environments, envs.reset(seed=0)
    bare = lambda: seen.update(zip(*envs.env.step(hits)[0], strict=True))  # noqa: E731
    yield "VectorExplorationBonus.step", lambda: envs.step(hits), bare
    states, agent = envs.reset()[0], ct.rl.CompressAndControl(envs.single_observation_space, 2, 5)
    step = envs, states, hits, np.ones(environments), np.array(hits, bool), False
    tally = partial(seen.update, list(zip(*states, strict=True)))
    yield "CompressAndControl.update_vector", lambda: agent.update_vector(*step), tally


@group(sequences=100, symbols=40)
def classifiers(rng, sequences, symbols):
    from contextree.sklearn import SequenceClassifier, SequenceOutlierDetector

    rows = np.vstack([markov(rng, sequences * symbols // 2, 8).reshape(-1, symbols) for _ in "ab"])
    rows, labels = rows.tolist(), np.arange(sequences) * 2 // sequences

    def count():
        return list(map(plain.Ngrams(2, 8).update, rows))

    for kind in SequenceClassifier, SequenceOutlierDetector:
        yield f"{kind.__name__}.fit", partial(kind().fit, rows, labels), count
        yield f"{kind.__name__}.predict", partial(kind().fit(rows, labels).predict, rows), count


@group(records=1000, words=8)
def compression(rng, records, words):
    names = [rng.bytes(4).hex() for _ in range(500)]
    texts = markov(rng, records * words, 500).reshape(records, words)
    events = ({"id": at, "text": " ".join(names[it] for it in row)} for at, row in enumerate(texts))
    lines = [json.dumps(event).encode() + b"\n" for event in events]
    data, shared = b"".join(lines), b"".join(lines[:200])[-32768:]
    ours, theirs = ct.compress(data), bz2.compress(data)

    def write(module):
        with module.open(io.BytesIO(), "wb") as file:
            file.writelines(lines)

    def stream(compressor):
        return [*map(compressor.compress, lines), compressor.flush()]

    def deflate(batch):
        coder = zlib.compressobj(9, wbits=-15, zdict=shared)
        return [coder.compress(line) + coder.flush(zlib.Z_SYNC_FLUSH) for line in batch]

    def inflate(packets):
        return list(map(zlib.decompressobj(-15, shared).decompress, packets))

    yield "compress", lambda: ct.compress(data), lambda: bz2.compress(data)
    yield "compress, a line", each(ct.compress, lines), each(bz2.compress, lines)
    yield "decompress", lambda: ct.decompress(ours), lambda: bz2.decompress(theirs)
    yield "Compressor", lambda: stream(ct.Compressor()), lambda: stream(bz2.BZ2Compressor())
    yield "Decompressor", lambda: ct.Decompressor().decompress(ours), lambda: bz2.decompress(theirs)
    yield "open, to write", lambda: write(ct), lambda: write(bz2)
    pairs = (ct, ours), (bz2, theirs)
    yield "open, to read", *(lambda m=m, it=it: list(m.open(io.BytesIO(it))) for m, it in pairs)
    packets, deflated = list(map(ct.MessageEncoder().encode, lines)), deflate(lines)
    send = (lambda: list(map(ct.MessageEncoder().encode, lines))), (lambda: deflate(lines))
    yield "MessageEncoder.encode", *send
    receive = (lambda: list(map(ct.MessageDecoder().decode, packets))), (lambda: inflate(deflated))
    yield "MessageDecoder.decode", *receive
    book, alone = ct.Dictionary.train(lines[:200]), [deflate([line]) for line in lines]
    coded, saved = list(map(book.compress, lines)), book.to_bytes()
    yield "Dictionary.train", lambda: ct.Dictionary.train(lines), lambda: deflate(lines)
    yield "Dictionary.from_bytes", lambda: ct.Dictionary.from_bytes(saved), lambda: deflate([])
    yield "Dictionary.compress", each(book.compress, lines), each(lambda it: deflate([it]), lines)
    yield "Dictionary.decompress", each(book.decompress, coded), each(inflate, alone)
    many = (lambda: book.compress_many(lines)), (lambda: [deflate([it]) for it in lines])
    yield "Dictionary.compress_many", *many
    many = (lambda: book.decompress_many(coded)), (lambda: list(map(inflate, alone)))
    yield "Dictionary.decompress_many", *many
    books = ct.DictionarySet({1: book}, current=1)
    yield "DictionarySet.compress", each(books.compress, lines), each(deflate, zip(lines))
