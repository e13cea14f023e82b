"""The GIL, signals, forks and memory."""

import io
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from generated import cheap_segments, log_lines, noise, prose
from interfaces import START_METHODS
from interrupts import alarm, interrupted_after, lose_the_result

import contextree as ct

# Half of each byte is random, so that it is slow to code.
SLOW = noise(4 << 20).hex().encode()


def test_other_threads_run_during_a_call():
    worker = threading.Thread(target=ct.compress, args=(SLOW[: 1 << 20],))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # only a released GIL now lets this thread go on
    try:
        worker.start()
        assert worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
        worker.join()


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupted_compressor_refuses_further_calls(threads):
    compressor, data = ct.Compressor(9, threads=threads), SLOW * 3
    with pytest.raises(KeyboardInterrupt), alarm():
        compressor.compress(data, compressor.FLUSH_BLOCK)
    with pytest.raises(ValueError, match="interrupted"):
        compressor.flush()


def test_an_interrupted_decompressor_refuses_further_calls():
    decompressor, frame = ct.Decompressor(), ct.compress(SLOW)
    with pytest.raises(KeyboardInterrupt), alarm():
        decompressor.decompress(frame)
    with pytest.raises(ValueError, match="interrupted"):
        decompressor.decompress(b"")


def test_a_signal_handler_that_uses_a_busy_object_does_not_hang():
    compressor = ct.Compressor(9)
    with (
        pytest.raises(RuntimeError, match="signal handler"),
        alarm(handler=lambda *_: compressor.flush()),
    ):
        compressor.compress(SLOW, compressor.FLUSH_FRAME)


def test_threads_take_turns_on_one_object():
    compressor, part = ct.Compressor(), prose(20_000)
    with ThreadPoolExecutor(4) as pool:
        frames = list(
            pool.map(lambda _: compressor.compress(part, compressor.FLUSH_FRAME), range(20))
        )
    assert frames == [ct.compress(part)] * 20


def compress_with_threads():
    return ct.compress(cheap_segments(1.5), 1, threads=2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", START_METHODS)
def test_process_pools(method, dictionary):
    frame, line = compress_with_threads(), log_lines(1)[0]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(compress_with_threads).result(60) == frame
        assert pool.submit(dictionary.compress, line).result(60) == dictionary.compress(line)
        with pytest.raises(ct.DataError, match="not contextree"):
            pool.submit(ct.decompress, b"junk").result(60)


def peaks(script):
    """Run `script` alone, and return the peak memory in MiB at each of its calls of `mark`."""
    prelude = (
        "import io, re, contextree as ct; from generated import *\n"
        "def mark(): print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])\n"
    )
    run = subprocess.run(
        [sys.executable, "-c", prelude + script],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return [int(line) / 1024 for line in run.stdout.split()]


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@on_linux
def test_abandoned_readers_leave_nothing_behind():
    early, late = peaks("""
frame = ct.compress(prose(300))
for n in range(10_001):
    ct.open(io.BytesIO(frame)).read(5)
    if n in (1000, 10_000): mark()
""")
    assert late - early < 2


@on_linux
def test_a_thousand_connections_stay_within_their_caps():
    before, after = peaks("""
pool = [line * 3 for line in log_lines(3000)]
mark()
links = [(ct.MessageEncoder(memory=1 << 20), ct.MessageDecoder()) for _ in range(1000)]
for turn in range(30):
    for n, (encoder, decoder) in enumerate(links):
        message = pool[(n * 31 + turn) % 3000] + noise(99, n * 30 + turn).hex().encode()
        assert decoder.decode(encoder.encode(message)) == message
assert all(1 << 19 < end.nbytes <= 1 << 20 for link in links for end in link)
mark()
""")
    assert after - before < 1.2 * 2000


@on_linux
def test_a_failed_allocation_is_a_memory_error():
    assert peaks("""
import resource
data = noise(1 << 20).hex().encode()
bomb = ct.compress(bytes(16 << 20), 1) * 60
size = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (40 << 20),) * 2)
for call in (lambda: ct.compress(data, 9), lambda: ct.decompress(bomb)):
    try: call()
    except MemoryError: continue
    raise SystemExit("no error")
mark()
""")


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize(("source", "mebibytes"), [("text", 1024), ("noise", 4200)])
def test_a_long_stream_runs_in_flat_memory(source, mebibytes):
    early, late = peaks(f"""
import hashlib
text = prose(1 << 20)
compressor, decompressor = ct.Compressor(), ct.Decompressor()
sent, received = hashlib.md5(), hashlib.md5()
for n in range({mebibytes}):
    part = noise(1 << 20, n) if {source == "noise"} else text.replace(b"e", bytes([n % 251]))
    sent.update(part)
    received.update(decompressor.decompress(compressor.compress(part)))
    if n == 100: mark()
received.update(decompressor.decompress(compressor.flush()))
assert decompressor.eof and sent.digest() == received.digest()
mark()
""")
    # The allocator may hold on to one outgrown history of up to 16 MiB.
    assert late - early < 16


def test_the_command_loads_nothing_that_is_slow_to_import(tmp_path):
    (source := tmp_path / "a").write_bytes(b"content")
    script = """
import sys
before = set(sys.modules)
from contextree._cli import main
assert main() == 0
print(*(set(sys.modules) - before) & {"numpy", "random", "shutil", "tempfile"})"""
    assert subprocess.check_output([sys.executable, "-c", script, source]).strip() == b""


class Deadline(ValueError):
    """What a signal's handler might raise, though it looks like a refused argument."""


def test_a_real_signal_never_lets_a_stream_go_on_over_a_gap():
    def expire(*_):
        raise Deadline

    compressor = ct.Compressor(9)
    with pytest.raises(Deadline), alarm(0.002, expire):
        compressor.compress(SLOW[:50_000], compressor.FLUSH_BLOCK)
    with pytest.raises(ValueError, match="interrupted"):
        compressor.flush()


@pytest.mark.parametrize("error", [KeyboardInterrupt, Deadline])
def test_nothing_goes_on_after_losing_its_output(error):
    data = prose(600_000)
    frame, packet = ct.compress(data, 1), ct.MessageEncoder().encode(b"one")
    writer, reader = ct.open(disk := io.BytesIO(), "w", level=1), ct.open(io.BytesIO(frame))
    for method, argument in [
        (ct.Compressor(1).compress, data),
        (ct.Decompressor().decompress, frame),
        (ct.MessageEncoder().encode, b"one"),
        (ct.MessageDecoder().decode, packet),
        (writer.write, data),
        (reader.read, 10),
    ]:
        lose_the_result(method, argument, error=error)
        with pytest.raises((ValueError, ct.DataError), match=r"interrupted|earlier packet"):
            method(argument)
    writer.close()
    assert disk.getvalue() == b""
    assert reader.seek(5) == 5 and reader.read() == data[5:]


def test_a_signals_handler_cannot_write_ahead_of_the_write_that_it_interrupts():
    def on_signal():
        with pytest.raises(RuntimeError, match="signal handler"):
            file.write(b"inner")

    with ct.open(disk := io.BytesIO(), "w") as file:
        file.write(b"outer")
        with interrupted_after("compress", on_signal):
            file.flush()
    assert ct.decompress(disk.getvalue()) == b"outer"


@on_linux
def test_empty_frames_take_no_memory():
    before, after = peaks("""
frames = io.BytesIO(ct.compress(b"") * 1_000_000)
mark()
assert ct.open(frames).read() == b""
mark()
""")
    assert after - before < 5
