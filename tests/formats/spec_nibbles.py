"""The sections "Arithmetic" and "Nibbles" of docs/engine.md, written from that page alone."""

from typing import NamedTuple


class Node(NamedTuple):
    pe: int = 0
    count: int = 0
    w_offset: int = 0


class Line(NamedTuple):
    check: int = 0
    nodes: tuple[Node, ...] = (Node(),) * 16  # number 0 is not used


def mix_hash(value, salt):
    product = (value ^ ((salt + 1) * 0x6659FD93 % 2**32 >> 1)) * 0x9E3779B97F4A7C15
    return (product >> 64) ^ (product % 2**64)


def scale(a, b):
    return (a * b + 2**14) >> 15


def sat(x):
    return max(-32768, min(x, 32767))


def sign(x):
    return (x > 0) - (x < 0)


def stretch(pe):
    q = 16384 - abs(pe)
    e = q.bit_length() - 1
    log = (e << 11) + ((q << 11) >> e) - 2048
    return sign(pe) * ((14 << 11) + (abs(pe) >> 3) - log)


def squash(odds):
    a = min(abs(odds), 7679)
    k = 2 ** (a >> 9)
    rare = (32768 + k // 2) // (1 + k)
    fall = scale(a % 512 << 6, 256 * k // (1 + 2 * k) << 7)
    return sign(odds) * (16384 - rare + scale(rare, fall))


def target_at(nibble, node):
    """16383 or -16383 for the nibble's bit at a node on its path, and 0 elsewhere."""
    place = 4 - node.bit_length()
    if nibble is None or (16 + nibble) >> (place + 1) != node or node == 0:
        return 0
    return 16383 if nibble >> place & 1 else -16383


def find_line(model, number, value, prefix):
    """The row's check, its slot in the model's own lines, and its line if that is found."""
    h = mix_hash(value, number)
    check, place = (h >> 24) % 2**16, (h >> 40) ^ prefix
    tables = [model.lines, *([model.dictionary.lines] if model.dictionary else [])]
    candidates = (table[place % len(table)] for table in tables)
    line = next((line for line in candidates if line.check == check), None)
    return check, place % len(model.lines), line


def weigh(rows, nodes):
    """Each row's Pw, and how far that is from its Pe."""
    pw, corrections = [node.pe for node in nodes], [0] * len(rows)
    for at in reversed(range(len(rows))):
        if rows[at].has_child:
            pe, count, w_offset = nodes[at]
            confidence = rows[at + 1].confidence(nodes[at + 1].count)
            share = scale(16 * w_offset + count + 128 * rows[at].split, confidence)
            corrections[at] = scale(pw[at + 1] - pe, share)
            pw[at] += corrections[at]
    return pw, corrections


def row_inputs(rows, nodes, pw):
    for at, (row, node) in enumerate(zip(rows, nodes, strict=True)):
        if at == 0:
            yield stretch(pw[at])
        elif row.is_root:
            yield scale(stretch(pw[at]), row.confidence(node.count))
        if row.pe_weight is not None:
            yield scale(stretch(node.pe), row.confidence(node.count))


def learn(profile, nodes, corrections, estimate, target):
    error = abs(target - estimate)
    rate_share = min(2 * error + 128 * profile.min_rate_share, 32767)
    slope = sign(target) * (min(4 * profile.weight_rate // (31 - 2 * (error >> 11)), 255) << 6)
    for row, (pe, count, w_offset), correction in zip(
        profile.rows, nodes, corrections, strict=True
    ):
        if count == 0:
            pe += estimate
        pe += scale(target - pe, scale(row.rate(count) << 7, rate_share))
        if row.has_child:
            state = 16 * w_offset + count
            w_offset = row.limit(
                w_offset + scale(scale(correction, 32767 - 128 * row.split - state), slope)
            )
        yield Node(pe, min(count + 1, 15), w_offset)


def decide_node(model, coder, nodes, hints, weights, known):
    """One bit, and the rows' nodes after learning it. `weights` has a list for each group."""
    pw, corrections = weigh(model.profile.rows, nodes)
    inputs = [*hints, *row_inputs(model.profile.rows, nodes, pw)]
    odds = 0
    for at, value in enumerate(inputs):
        weight = 0
        for group in weights:
            weight = sat(weight + group[at])
        odds = sat(odds + scale(weight, value))
    estimate = squash(odds) if weights else pw[0]
    bit = coder.decide((estimate + 16384) << 17, known)

    target = 16383 if bit else -16383
    push = scale(target - estimate, model.mixer_rate)
    for group in weights:
        for at, value in enumerate(inputs):
            group[at] = sat(group[at] + scale(value, push))
    return bit, learn(model.profile, nodes, corrections, estimate, target)


def byte_class(byte):
    if byte >= 128 or bytes([byte]).isalpha():
        return 0
    return 1 if byte in b" \0" else 2 if bytes([byte]).isdigit() else 3


def nibble(model, coder, values, prefix, guess, match_state, known):
    """Codes four bits. `values` holds each row's context, or None for order 0."""
    rows = model.profile.rows
    places = [
        (0, None, model.root[prefix]) if value is None else find_line(model, at, value, prefix)
        for at, value in enumerate(values)
    ]
    found = [line is not None for _, _, line in places]
    lines = [list((line or Line()).nodes) for _, _, line in places]
    first_tree = range(1 + next(at for at, row in enumerate(rows) if not row.has_child))
    depth = sum(found[at] for at in first_tree if values[at] is not None)
    low = int(prefix != 0)
    if model.profile.groups == 4:
        depth = sum(4**i * byte_class(model.past >> 8 * i & 255) for i in range(4))
    sets = [2 * match_state + low, 2 * depth + low, prefix, 2 * (model.past % 256) + low]
    sets = sets[: model.profile.groups]

    node = 1
    for place in (3, 2, 1, 0):
        hints = [target_at(guess, node)]
        weights = [model.weights_of(group, chosen, node) for group, chosen in enumerate(sets)]
        nodes = [line[node] for line in lines]
        bit, learned = decide_node(model, coder, nodes, hints, weights, known >> place & 1)
        for line, new in zip(lines, learned, strict=True):
            line[node] = new
        node = 2 * node + bit

    for at, (row, (check, slot, _)) in enumerate(zip(rows, places, strict=True)):
        nodes = tuple(
            Node(pe, count, row.limit(w_offset) if row.has_child else 0)
            for pe, count, w_offset in lines[at]
        )
        if slot is None:
            model.root[prefix] = Line(check, nodes)
        else:
            is_kept = row.is_root or found[at] or found[at - 1]
            if model.profile.is_large and not found[at] and model.lines[slot].nodes[1].count >= 4:
                is_kept = is_kept and (len(model.history) ^ check) % 8 == 0
            model.lines[slot if is_kept else 0] = Line(check, nodes)
    return node - 16
