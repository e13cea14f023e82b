"""The section "Through the trees" of docs/engine.md, in that page's names."""

from spec_engine import pow2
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


def slot_in(table, address):
    size = pow2(len(table))
    return address % size if address % size < len(table) else address % (size // 2)


def read(model, row, check, address):
    """How the row is found (as a line, as a run's nibble and visits, or not), and its nodes."""
    slot, nodes, found = slot_in(model.lines, address), [Node()] * 16, None
    line, weights = model.lines[slot], model.lines[slot ^ 1]
    run = model.runs[slot_in(model.runs, address)]
    if line[0] == signed(check):
        found, nodes = LINE, [Node((x & ~15) >> 1, x % 16) for x in line]
    elif run >> 8 == check >> 8 and run % 256:
        found = nibble, visits = divmod(run % 256, 16)
        sure = 0
        for n in range(visits):
            sure += (16320 - sure) * row.rate(n) >> 8
        signs = (target_at(nibble, node) // 16383 for node in range(16))
        nodes = [Node(sure * sign, visits * abs(sign)) for sign in signs]
    if found is None and model.dictionary:
        return read(model.dictionary, row, check, address)
    if row.has_child and weights[0] == signed(~check):
        nodes = [node._replace(w_offset=x >> 4) for node, x in zip(nodes, weights, strict=True)]
    return found, nodes


def write(model, row, check, address, found, parent_found, nodes, nibble):
    slot, run_slot = slot_in(model.lines, address), slot_in(model.runs, address)
    is_run, turn = found not in (None, LINE), model.tree_bytes ^ check
    visits, differs = found[1] if is_run else 0, is_run and found[0] != nibble
    has_room = turn % 16 == 0 or model.lines[slot][1] % 16 < 4 + 2 * visits
    needs_line = found == LINE or (differs and has_room)
    is_free = turn % 8 == 0 or model.runs[run_slot] % 16 < 2
    keeps_run = is_run or (found is None and (row.is_root or parent_found) and is_free)

    slot *= needs_line
    packed = (((max(-16376, min(pe, 16376)) + 4) << 1 & ~15) + count for pe, count, _ in nodes[1:])
    model.lines[slot] = (signed(check), *packed)
    if row.has_child:
        weights = (16 * row.limit(node.w_offset) + 1 for node in nodes[1:])
        model.lines[slot ^ 1] = (signed(~check), *weights)
    run = (check & 0xFF00) + 16 * nibble + (1 if differs else min(visits + 1, 15))
    model.runs[run_slot * keeps_run] = 0 if needs_line else run


def code_nibble(model, coder, values, prefix, guesses, match_state, field_state, known):
    rows = model.profile.rows
    hashes = [value is not None and mix_hash(value, at) for at, value in enumerate(values)]
    keys = [((h >> 24) % 2**16, (h >> 40) ^ 2 * prefix) for h in hashes]
    reads = [
        (LINE, list(model.root[prefix])) if value is None else read(model, row, *key)
        for row, value, key in zip(rows, values, keys, strict=True)
    ]
    low, depth = int(prefix != 0), 2 * field_state + (reads[-1][0] is not None)
    sets = [2 * match_state + low, 24 + 2 * depth + low][: model.profile.groups]
    node = 1
    for place in (3, 2, 1, 0):
        hints = [target_at(guess, node) for guess in guesses]
        weights, nodes = [model.weights[s][node] for s in sets], [line[node] for _, line in reads]
        bit, learned = decide_node(model, coder, nodes, hints, weights, known >> place & 1)
        for (_, line), new in zip(reads, learned, strict=True):
            line[node] = new
        node = 2 * node + bit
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
