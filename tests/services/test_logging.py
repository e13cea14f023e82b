"""The logging handler and `follow`, with real processes, kills and a disk that fills."""

import logging
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import islice

import pytest
from generated import noise
from interfaces import COMMAND, START_METHODS
from interrupts import interrupted_after

import contextree as ct
from contextree.logging import RotatingHandler

CONFIGURE = """
import logging, logging.config, os, sys, time
settings = {"path": sys.argv[1], "max_bytes": 10**6, "backup_count": 2, "flush_interval": 0.05}
logging.config.dictConfig({
    "version": 1,
    "handlers": {"file": {"class": "contextree.logging.RotatingHandler", **settings}},
    "root": {"handlers": ["file"], "level": "INFO"},
})
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "app.log.ctw"


def program(path, script):
    options = ["-W", "error::ResourceWarning", "-W", "ignore::DeprecationWarning"]
    return [sys.executable, *options, "-c", CONFIGURE + script, path]


def log(handler, message, level=logging.INFO):
    handler.handle(logging.makeLogRecord({"msg": message, "levelno": level}))


def line(number):
    return f"{number} {noise(20, number).hex()}"


def test_a_kill_loses_nothing_that_had_its_interval_or_was_an_error(path):
    lines = ct.follow(path, poll_interval=0.01)
    for level in ("info", "error"):
        script = f"logging.{level}({level!r}); sys.stdin.read()"
        with subprocess.Popen(program(path, script), stdin=subprocess.PIPE) as writer:
            assert next(lines) == f"{level}\n".encode()
            writer.send_signal(signal.SIGKILL)
    done = subprocess.run(program(path, "logging.info('naïve \\udcff')"), capture_output=True)
    assert done.stderr == b"" and next(lines) == "naïve \\udcff\n".encode()
    assert ct.decompress(path.read_bytes()).count(b"\n") == 3


def test_files_keep_their_size_and_a_follower_misses_no_rotation(path):
    handler = RotatingHandler(path, max_bytes=2000, backup_count=50, flush_interval=60)
    log(handler, line(0), logging.ERROR)
    lines = ct.follow(path, poll_interval=0.001)
    seen = [next(lines)]

    def write():
        for number in range(1, 1000):
            log(handler, line(number))
        handler.close()

    (writer := threading.Thread(target=write)).start()
    seen += islice(lines, 999)
    writer.join()
    assert seen == [f"{line(number)}\n".encode() for number in range(1000)]
    sizes = [file.stat().st_size for file in path.parent.glob("app.log.*.ctw")]
    assert len(sizes) > 9 and all(1800 < size <= 2000 for size in sizes)


def test_only_so_many_backups_are_kept(path):
    handler = RotatingHandler(path, max_bytes=300, backup_count=2)
    for number in range(100):
        log(handler, line(number))
    handler.close()
    names = ["app.log.2.ctw", "app.log.1.ctw", "app.log.ctw"]
    assert {file.name for file in path.parent.iterdir()} == set(names)
    kept = b"".join(ct.open(path.with_name(name)).read() for name in names).decode().splitlines()
    assert kept == list(map(line, range(100 - len(kept), 100)))


def test_a_second_process_logs_beside_the_first(path):
    script = """
logging.info("before")
for _ in range(3):
    if not os.fork():
        logging.info("child")
        sys.exit()
    os.wait()
logging.info("after")"""
    assert subprocess.run(program(path, script), capture_output=True).stderr == b""
    assert {file.name: ct.open(file).read() for file in path.parent.iterdir()} == {
        "app.log.ctw": b"before\nafter\n",
        "app.log.worker1.ctw": b"child\n" * 3,
    }


POOL = """
import logging, multiprocessing, sys
from contextree.logging import RotatingHandler

def configure(path):
    handler = RotatingHandler(path, max_bytes=0, backup_count=0, flush_interval=600)
    logging.root.addHandler(handler)

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[2]).Pool(1, configure, [sys.argv[1]]) as pool:
        pool.map(logging.warning, ["one", "two"])
"""


@pytest.mark.parametrize("method", START_METHODS)
def test_a_pools_worker_loses_no_record(path, method):
    script = path.with_name("pool.py")
    script.write_text(POOL)
    subprocess.run([sys.executable, script, path, method], check=True)
    assert ct.Decompressor().decompress(path.read_bytes()) == b"one\ntwo\n"


@pytest.mark.parametrize("step", ["compress", "write", "stat"])
@pytest.mark.parametrize("exits", [False, True])
def test_a_signals_handler_may_log_and_exit_in_the_middle_of_a_flush(path, step, exits):
    handler = RotatingHandler(path, max_bytes=10**6, backup_count=1)

    def on_signal():
        log(handler, "stopping", logging.ERROR)
        if exits:
            logging.shutdown([lambda: handler])
            sys.exit()

    log(handler, "first", logging.ERROR)
    with suppress(SystemExit), interrupted_after(step, on_signal):
        log(handler, "second", logging.ERROR)
    log(handler, "last")
    handler.close()
    assert ct.open(path).read() == b"first\nsecond\nstopping\nlast\n"


@pytest.mark.parametrize(("level", "memory"), [(None, 300_000), (9, 4 << 20)])
def test_a_log_is_written_and_read_within_memory(path, level, memory):
    settings = {"max_bytes": 0, "backup_count": 0, "compression_level": level}
    handler = RotatingHandler(path, memory=memory, **settings)
    for number in range(8000):
        log(handler, line(number))
    handler.close()
    assert len(ct.open(path, memory_limit=memory).readlines()) == 8000
    with pytest.raises(ValueError, match="memory must be at least"):
        RotatingHandler(path, memory=memory // 2, **settings)


def test_a_full_disk_is_reported_and_the_log_goes_on(path):
    script = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
logging.error("before")
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
logging.error(os.urandom(900).hex())
import contextree
assert contextree.open(sys.argv[1]).read() == b"before\\n"
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
time.sleep(0.5)
logging.error("after")"""
    done = subprocess.run(program(path, script), capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.count("--- Logging error ---") == 1, done.stderr
    assert ct.open(path).read() == b"before\nafter\n"


def test_a_damaged_log_makes_way_and_a_foreign_file_does_not(path):
    path.write_bytes(damaged := ct.compress(b"old\n") + b"junk")
    RotatingHandler(path, max_bytes=1000, backup_count=1).close()
    assert path.with_name("app.log.1.ctw").read_bytes() == damaged
    path.write_bytes(b"precious")
    with pytest.raises(ct.DataError):
        RotatingHandler(path, max_bytes=1000, backup_count=1)
    assert path.read_bytes() == b"precious"


def test_follow_joins_halves_of_a_line_and_starts_over_in_a_file_written_anew(path):
    lines = ct.follow(path, poll_interval=0.001)
    with ct.open(path, "w") as file:
        file.write(b"one\nhalf ")
        file.flush()
        assert next(lines) == b"one\n"
        threading.Timer(0.05, lambda: (file.write(b"and half\n"), file.flush())).start()
        assert next(lines) == b"half and half\n"

    def write_anew():
        path.write_bytes(ct.compress(b"anew\n" * 99))

    threading.Timer(0.1, write_anew).start()
    assert next(lines) == b"anew\n"


def test_the_command_follows_until_it_is_interrupted(path):
    path.write_bytes(ct.compress(b"one\n"))
    with subprocess.Popen([*COMMAND, "--follow", path], stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"one\n"
        with ct.open(path, "a") as file:
            file.write(b"two\n")
        assert command.stdout.readline() == b"two\n"
        command.send_signal(signal.SIGINT)
    assert command.returncode == 0
