"""A file that was written stays readable and appendable: exits, kills, forks and second writers."""

import gc
import io
import signal
import subprocess
import sys
import tempfile
from itertools import accumulate

import pytest
from generated import SEGMENT, cheap_segments, flips, log_lines, noise, prose
from interfaces import flushed

import contextree as ct

PARTS = [b"one\n", prose(300), noise(40), b"".join(log_lines(3)), bytes(50)]
PIECES = flushed(PARTS)[:-1]  # a frame that nobody finished


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.ctw"


def python(path, script):
    prelude = (
        "import atexit; late = []; atexit.register(lambda: [call() for call in late])\n"
        "import io, os, sys, contextree as ct; path = sys.argv[1]\n"
    )
    options = ["-W", "always::ResourceWarning", "-W", "ignore::DeprecationWarning"]
    return [sys.executable, *options, "-c", prelude + script, path]


def run(path, script):
    done = subprocess.run(python(path, script), capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def appended(content, **options):
    with ct.open(disk := io.BytesIO(content), "a", **options) as file:
        file.write(b"new")
    return ct.decompress(disk.getvalue(), **options)


LEFT_OPEN = {
    "logging": """
import logging
logging.basicConfig(stream=ct.open(path, "at"), format="%(message)s")
logging.error("line")""",
    "held by a module": "io.log = ct.open(path, 'at'); io.log.write('line\\n')",
    "held by a daemon thread": """
import threading
def hold(file): threading.Event().wait()
file = ct.open(path, 'ab'); file.write(b'line\\n')
threading.Thread(target=hold, args=[file], daemon=True).start()""",
    "under the user's own layers": """
io.log = io.TextIOWrapper(io.BufferedWriter(ct.open(open(path, 'ab'), 'a')))
io.log.write('line\\n')""",
    "written by a later exit handler": """
file = ct.open(path, 'at'); file.write('lin')
late.append(lambda: file.write('e\\n'))""",
    "in a child of multiprocessing": """
import multiprocessing
def work(): io.log = ct.open(path, 'at'); io.log.write('line\\n')
child = multiprocessing.get_context('fork').Process(target=work); child.start(); child.join()""",
}


@pytest.mark.parametrize("how", LEFT_OPEN)
def test_a_writer_left_open_is_finished_at_exit(path, how):
    for _ in range(2):
        assert "ResourceWarning: unclosed compressed file" in run(path, LEFT_OPEN[how])
    assert ct.decompress(path.read_bytes()) == b"line\n" * 2


@pytest.mark.parametrize(("mode", "line"), [("wt", "line"), ("wb", b"line")])
def test_a_writer_in_a_cycle_is_finished_when_collected(path, mode, line):
    cycle = [ct.open(path, mode)]
    cycle.append(cycle)
    cycle[0].write(line)
    del cycle
    gc.collect()
    assert ct.decompress(path.read_bytes()) == b"line"


def test_append_after_kills(path):
    script = """
file = ct.open(path, "at"); file.write("kept\\n"); file.flush(); file.write("lost")
print(flush=True); sys.stdin.read()"""
    for _ in range(3):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(python(path, script), **pipes) as writer:
            writer.stdout.readline()
            for mode in "aw":
                with pytest.raises(BlockingIOError, match="another writer"):
                    ct.open(path, mode)
            writer.send_signal(signal.SIGKILL)
    with ct.open(path, "a") as file:
        file.write(b"end")
    assert ct.decompress(path.read_bytes()) == b"kept\n" * 3 + b"end"


@pytest.mark.parametrize("zeros", [0, 4096])
def test_every_cut_keeps_its_whole_blocks(zeros):
    first, frame = ct.compress(b"first "), b"".join(flushed(PARTS))
    ends = list(accumulate(map(len, PIECES)))
    for cut in range(len(frame)):
        torn = frame[:cut] + bytes(zeros)
        kept = [part for part, end in zip(PARTS, ends, strict=True) if torn[:end] == frame[:end]]
        assert appended(first + torn) == b"first " + b"".join(kept) + b"new", cut


def test_no_flip_before_good_data_costs_that_data():
    frame, last = b"".join(PIECES), len(b"".join(PIECES[:-1]))
    for damaged in flips(frame[:last]):
        disk = io.BytesIO(content := bytes(damaged) + frame[last:])
        with pytest.raises((ct.DataError, ct.LimitError)):
            ct.open(disk, "a")
        assert disk.getvalue() == content


def test_a_torn_frame_before_a_whole_one_is_refused():
    torn = ct.compress(noise(9000))[:100]
    with pytest.raises(ct.DataError, match="cannot append"):
        appended(torn + ct.compress(b"precious"))


def test_a_tear_in_a_later_segment():
    data = cheap_segments(1.1)
    kept = appended(ct.compress(data, 1)[:-9]).removesuffix(b"new")
    assert len(kept) > SEGMENT and data.startswith(kept)


def test_one_file_never_needs_two_dictionaries(dictionary):
    other, frame = ct.Dictionary.train([b"other"]), ct.compress(b"old ", dictionary=dictionary)
    for content in (frame, frame[:-5], ct.compress(b"") + frame):
        with pytest.raises(ct.DataError, match=f"needs dictionary {dictionary.id}"):
            appended(content, dictionary=other)
        assert appended(content, dictionary=dictionary) == b"old new"
    assert appended(ct.compress(b"old "), dictionary=other) == b"old new"


def test_the_lock_covers_file_objects_and_links_and_ends_with_the_writer(path):
    (link := path.with_name("link")).symlink_to(path)
    with open(path, "ab") as first, open(link, "ab") as second:
        with ct.open(first, "w") as writer:
            writer.write(b"one ")
            for target in (second, link):
                with pytest.raises(BlockingIOError):
                    ct.open(target, "a")
        with ct.open(second, "a") as writer:
            writer.write(b"two")
    assert ct.decompress(path.read_bytes()) == b"one two"


@pytest.mark.parametrize("make", [tempfile.TemporaryFile, tempfile.SpooledTemporaryFile])
def test_append_to_a_torn_file_that_has_no_name(make):
    with make() as disk:
        disk.write(ct.compress(b"one ")[:-2])
        with ct.open(disk, "a") as file:
            file.write(b"two")
        disk.seek(0)
        assert ct.open(disk).read() == b"one two"


@pytest.mark.parametrize("target", ["path", "open(path, 'wb')"])
@pytest.mark.parametrize(("mode", "spelt"), [("wt", "str"), ("wb", "str.encode")])
def test_a_forked_child_writes_nothing(path, target, mode, spelt):
    script = f"""
with ct.open({target}, {mode!r}) as file:
    file.write({spelt}("z" * 300_000 + "one "))
    file.write({spelt}("two "))
    if not os.fork():
        try: file.write({spelt}("child"))
        except ValueError as error: sys.exit("parent process" not in str(error))
        sys.exit(1)
    assert os.wait()[1] == 0
    file.write({spelt}("three"))"""
    assert "compressed file" not in run(path, script)
    assert ct.decompress(path.read_bytes()) == b"z" * 300_000 + b"one two three"


def test_a_child_does_not_keep_a_dead_parents_lock(path):
    script = """
file = ct.open(path, "w"); file.write(b"one "); file.flush()
if os.fork(): os._exit(0)
print(flush=True); sys.stdin.read()"""
    with subprocess.Popen(python(path, script), stdin=-1, stdout=-1) as parent:
        parent.stdout.readline()
        parent.wait()
        with ct.open(path, "a") as file:
            file.write(b"two")
    assert ct.decompress(path.read_bytes()) == b"one two"


BUSY = {
    "estimator": ("m = ct.CTS(48)", "m.update(bits)", "m.prob(0)"),
    "distribution": ("m = ct.BinarizedCTW(bits=200)", "m.update(bits.reshape(-1, 200))", "m.count"),
    "compressor": ("m = ct.Compressor(9)", "m.compress(bits)", "m.flush()"),
    "reader": ("m = ct.open(io.BytesIO(ct.compress(bits, 1)))", "m.read()", "m.read(1)"),
    "lines": ("m = ct.open(io.BytesIO(ct.compress(bits, 1)))", "next(m)", "next(m)"),
    "writer": ("m = ct.open(path, 'w', level=9)", "m.write(bits)", "m.write(b'x')"),
}
START_BUSY = """
import numpy as np, signal, threading, time
bits = np.random.default_rng(0).integers(2, size=4_000_000, dtype="u1")
{0}
threading.Thread(target=lambda: {1}, daemon=True).start()
time.sleep(0.03)
"""


@pytest.mark.parametrize("kind", BUSY)
def test_a_child_does_not_wait_for_a_thread_that_it_lacks(path, kind):
    fork = """
if not os.fork():
    signal.alarm(20)
    try: {2}
    except (RuntimeError, ValueError) as error: assert "parent process" in str(error)
    sys.exit()
os._exit(os.wait()[1] != 0)"""
    run(path, (START_BUSY + fork).format(*BUSY[kind]))


@pytest.mark.parametrize("kind", BUSY)
def test_a_busy_daemon_thread_is_silent_at_exit(path, kind):
    slow_exit = """
class Slow:
    def __del__(self, sleep=time.sleep): sleep(0.3)
io.slow = Slow()"""
    said = run(path, (START_BUSY + slow_exit).format(*BUSY[kind]))
    assert not [line for line in said.splitlines() if "Warning" not in line and line[:1] != " "]
