"""The section "Through the trees" of docs/engine.md, in that page's names."""

from copy import deepcopy

from spec_nibbles import Node, decide_node, mix_hash, target_at

GROUPS = b"abcdefghijklmnopqrstuvwxyz_-/@$%ABCDEFGHIJKLMNOPQRSTUVWXYZ<>+#'; ,.:\"=\n\r{}[]()\t\xff"
BINARY = [divmod(byte, 16) for byte in range(256)]
TEXT = [(15, *own) for own in BINARY]
TEXT[48:58] = [(digit,) for digit in range(10)]
for place, byte in enumerate(GROUPS):
    TEXT[byte] = 10 + place // 16, place % 16
LINE = "line"


def is_text(byte):
    return len(TEXT[byte]) < 3


def signed(number):
    return (number + 2**15) % 2**16 - 2**15


def read(model, row, check, address):
    """How the row is found (as a line, as a run's nibble and visits, or not), and its nodes."""
    slot, run = address % len(model.lines), model.runs[address % len(model.runs)]
    line, weights = model.lines[slot], model.lines[slot ^ 1]
    if line and line[0] == signed(check):
        has_weights = row.has_child and not model.is_pruned and weights[0] == signed(~check)
        pairs = zip(line, weights if has_weights else [0] * 16, strict=True)
        return LINE, [Node((x & ~15) >> 1, x % 16, w >> 4) for x, w in pairs]
    if run >> 8 == check >> 8 and run % 256:
        found = nibble, visits = divmod(run % 256, 16)
        sure = 0
        for n in range(visits):
            sure += (16320 - sure) * row.rate(n) >> 8
        signs = (target_at(nibble, node) // 16383 for node in range(16))
        return found, [Node(sure * sign, visits * abs(sign)) for sign in signs]
    return (
        read(model.dictionary, row, check, address) if model.dictionary else (None, [Node()] * 16)
    )


def write(model, row, check, address, found, parent_found, nodes, nibble):
    slot, run_slot = address % len(model.lines), address % len(model.runs)
    turn, first = model.tree_bytes ^ check, (check & 0xFF00) + 16 * nibble + 1
    if found is None:
        if (row.is_root or parent_found) and (turn % 8 == 0 or model.runs[run_slot] % 16 < 2):
            model.runs[run_slot] = first
    elif found != LINE and found[0] == nibble:
        model.runs[run_slot] = first + min(found[1], 14)
    elif found != LINE and turn % 16 and model.lines[slot][1] % 16 >= 4 + 2 * found[1]:
        model.runs[run_slot] = first
    else:
        if found != LINE:
            model.runs[run_slot] = 0
        packed = (((max(-16376, min(pe, 16376)) + 4) << 1 & ~15) + n for pe, n, _ in nodes[1:])
        model.lines[slot] = (signed(check), *packed)
        if row.has_child:
            weights = (16 * row.limit(node.w_offset) for node in nodes[1:])
            model.lines[slot ^ 1] = (signed(~check), *weights)


def code_nibble(model, coder, values, prefix, guesses, match_state, field_state, known):
    rows, learns = model.profile.rows, model.tree_bytes > model.unlearned
    source = model if learns else model.dictionary
    hashes = [value is not None and mix_hash(value, at) for at, value in enumerate(values)]
    keys = [((h >> 24) % 2**16, (h >> 40) ^ 2 * prefix) for h in hashes]
    reads = [
        (LINE, list(model.root[prefix])) if value is None else read(source, row, *key)
        for row, value, key in zip(rows, values, keys, strict=True)
    ]
    low, depth = int(prefix != 0), 2 * field_state + (reads[-1][0] is not None)
    sets = [2 * match_state + low, 24 + 2 * depth + low, 40 + min(prefix, 16)][
        : model.profile.groups
    ]
    node = 1
    for place in (3, 2, 1, 0):
        hints = [target_at(guess, node) for guess in guesses]
        weights, nodes = [model.weights[s][node] for s in sets], [line[node] for _, line in reads]
        weights = weights if learns else deepcopy(weights)
        bit, learned = decide_node(model, coder, nodes, hints, weights, known >> place & 1)
        for (_, line), new in zip(reads, learned, strict=True):
            line[node] = new
        node = 2 * node + bit
    if not learns:
        return node - 16
    for at, (row, (found, nodes)) in enumerate(zip(rows, reads, strict=True)):
        if values[at] is None:
            model.root[prefix] = [n._replace(w_offset=row.limit(n.w_offset)) for n in nodes]
        else:
            write(model, row, *keys[at], found, reads[at - 1][0] is not None, nodes, node - 16)
    return node - 16


def through_trees(model, coder, values, guessed, match_state, field_state, known):
    spellings, prefix = (BINARY, 6) if model.is_binary else (TEXT, 0)
    done = ()

    def next_of(byte):
        return spellings[byte][len(done)] if spellings[byte][: len(done)] == done else None

    while done not in spellings:
        guesses = list(map(next_of, guessed))
        state = 10 if guesses[0] is None else match_state
        nibble = code_nibble(
            model, coder, values, prefix, guesses, state, field_state, next_of(known) or 0
        )
        done, prefix = (*done, nibble), nibble - 9 if prefix == 0 else 7 + nibble
    return spellings.index(done)
