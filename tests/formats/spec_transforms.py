"""The transforms of docs/format.md, undone as that page alone says."""

from spec_coder import require

FILTER, DIFFERENCES, NEIGHBOURS, CHANNELS, RESIDUALS, PLANES, TREND, TABLE = range(1, 9)


def filter_calls(block, offset, undo):
    def extend(value):
        return (value % 2**25 | (0xFE000000 if value >> 24 & 1 else 0)).to_bytes(4, "little")

    def swap(four):
        return four[2::-1] + four[3:]

    block, at = bytearray(block), 0
    while at + 5 <= len(block):
        if block[at] not in (0xE8, 0xE9):
            at += 1
            continue
        at += 5
        operand, place = block[at - 4 : at], offset + at
        if operand[3] in (0x00, 0xFF):
            if undo:
                block[at - 4 : at] = extend(int.from_bytes(swap(operand), "little") - place)
            else:
                block[at - 4 : at] = swap(extend(int.from_bytes(operand, "little") + place))
    return bytes(block)


def index_width(distinct):
    return (distinct.bit_length() + 7) // 8


def read_transform(fields, length):
    def ranging(least, most):
        value = fields.varint(10) % 2**64
        require(least <= value <= most, "damaged: a false parameter")
        return value

    kind = fields.varint(10)
    require(FILTER <= kind <= TABLE, f"unknown transform {kind}")
    if kind == FILTER:
        return (kind,)
    if kind == TABLE:
        stride = ranging(2, 256)
        count = length // stride
        distinct = ranging(1, count)
        is_fitting = distinct * stride + count * index_width(distinct) <= count * stride
        require(is_fitting, "damaged: a false parameter")
        return kind, stride, distinct
    width = ranging(1, 8)
    require(width in (1, 2, 4, 8), "damaged: a false parameter")
    lag, count, number = (1, length), (1, 256 // width), (0, 256**width - 1)
    ranges = {
        DIFFERENCES: [lag],
        NEIGHBOURS: [lag, lag],
        CHANNELS: [count],
        RESIDUALS: [number, (1, number[1])],
        PLANES: [count],
        TREND: [number],
    }
    return kind, width, *(ranging(*limits) for limits in ranges[kind])


def part_lengths(chain, length):
    kind, *parameters = chain[-1] if chain else (FILTER,)
    lengths = []
    if kind == PLANES:
        stride = parameters[0] * parameters[1]
        lengths = [length // stride] * (stride - 1)
    elif kind == TABLE:
        stride, distinct = parameters
        lengths = [distinct * stride] + [length // stride] * index_width(distinct)
    return [*lengths, length - sum(lengths)]


def join_planes(block, width, count):
    stride = width * count
    records, joined = len(block) // stride, bytearray(block)
    for first in range(0, stride, width):
        for plane in reversed(range(first, first + width)):
            is_large = [
                any(joined[at * stride + plane + 1 : at * stride + first + width])
                for at in range(records)
            ]
            for source, at in enumerate(sorted(range(records), key=is_large.__getitem__)):
                joined[at * stride + plane] = block[plane * records + source]
    return bytes(joined)


def numbers_in(block, width):
    starts = range(0, len(block) - width + 1, width)
    return [int.from_bytes(block[at : at + width], "little") for at in starts]


def look_up(block, stride, distinct):
    count, width, used, records = len(block) // stride, index_width(distinct), 0, b""
    table, planes = block[: distinct * stride], block[distinct * stride :][: count * width]
    for index in numbers_in(join_planes(planes, width, 1), width):
        used += index == 0
        records += table[((index or used) - 1) * stride :][:stride] or bytes(stride)
    return records + block[len(records) :]


def restore(kind, parameters, x, i, width, offset):
    if kind == DIFFERENCES:
        return x[i] + (x[i - parameters[0]] if i >= parameters[0] else 0)
    if kind == NEIGHBOURS:
        lag, row = parameters
        if i < lag + row:
            return x[i] + (x[i - lag] if i >= lag else 0)
        left, above = x[i - lag], x[i - row]
        return x[i] + left + above - sorted([left, above, x[i - lag - row]])[1]
    if kind == CHANNELS:
        is_in_pixel = i < len(x) - len(x) % parameters[0]
        return x[i] + (x[i - 1] if is_in_pixel and i % parameters[0] else 0)
    if kind == TREND:
        return x[i] + parameters[0] * (offset // width + i)
    centre, step = parameters
    twos = (step & -step).bit_length() - 1
    rest, folded = divmod(x[i], 2 ** (8 * width - twos))
    steps = -(folded + 1) // 2 if folded % 2 else folded // 2
    return centre + steps * step + rest * (step >> twos)


def undo(transform, block, offset):
    kind, *parameters = transform
    if kind == FILTER:
        return filter_calls(block, offset, undo=True)
    if kind in (PLANES, TABLE):
        return (join_planes if kind == PLANES else look_up)(block, *parameters)
    width = parameters.pop(0)
    x = numbers_in(block, width)
    for i in range(len(x)):
        x[i] = restore(kind, parameters, x, i, width, offset) % 256**width
    return b"".join(number.to_bytes(width, "little") for number in x) + block[len(x) * width :]
