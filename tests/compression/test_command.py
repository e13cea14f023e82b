import fcntl
import io
import os
import pty
import resource
import shlex
import signal
import subprocess
import sys
import time

import pytest
from generated import log_lines, noise, prose
from interfaces import COMMAND

import contextree as ct
from contextree._cli import actions
from contextree._cli.options import parse
from contextree._cli.terminal import is_terminal

TEXT = prose(5000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_bytes(TEXT)
    return tmp_path


def run(*arguments, status=0, **options):
    options = {"stdout": subprocess.PIPE, "input": b"", **options}
    done = subprocess.run([*COMMAND, *arguments], stderr=subprocess.PIPE, **options)
    assert done.returncode == status, done.stderr
    assert not status or done.stderr.count(b"\n") == 1, done.stderr
    return done


def test_files_keep_their_source_mode_and_time(folder):
    os.chmod("a", 0o640)
    os.utime("a", ns=(10**18, 10**18 + 5))
    assert b"a.ctw" in run("-9", "a").stderr
    assert (folder / "a.ctw").read_bytes() == ct.compress(TEXT, 9)
    assert run("-dq", "--rm", "a.ctw", "-o", "b").stderr == b""
    assert sorted(os.listdir()) == ["a", "b"] and (folder / "b").read_bytes() == TEXT
    assert (os.stat("b").st_mode & 0o777, os.stat("b").st_mtime_ns) == (0o640, 10**18 + 5)


def test_pipes():
    frames = run("-c", "--rm", "a", "-", input=b"tail").stdout
    assert run("-d", input=frames).stdout == TEXT + b"tail"
    assert os.listdir() == ["a"]


def test_nothing_is_overwritten_without_force(folder):
    (folder / "a.ctw").write_bytes(b"precious")
    assert b"already exists" in run("a", status=1).stderr
    assert b"the output is the input" in run("-f", "--rm", "a", "-o", "a", status=1).stderr
    assert (folder / "a.ctw").read_bytes() == b"precious" and (folder / "a").read_bytes() == TEXT
    run("-f", "a")
    run("-t", "a.ctw")


@pytest.mark.parametrize("name", ["-n", "two\nlines", "雪 *", os.fsdecode(b"\xff"), "x" * 251])
def test_any_name(folder, name):
    os.rename("a", name)
    assert run("--rm", "--", name).stderr.count(b"\n") == 1
    run("-d", "--rm", "--", name + ".ctw")
    assert os.listdir() == [name] and (folder / name).read_bytes() == TEXT


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing", "a"], b"missing: No such file"),
        ([".", "a"], b"Is a directory"),
        (["-d", "a"], b"does not end in .ctw"),
        (["-t", "a"], b"not contextree data"),
        (["-l", "a"], b"not contextree data"),
        (["-D", "a", "a"], b"not a contextree dictionary"),
        (["-T", "999", "a"], b"threads"),
        (["-12", "a"], b"from 1 to 9, not 12"),
        (["--train", "a", "--maxdict", "1K", "-o", "dict"], b"--maxdict takes 64K"),
        (["a", "-o", "/dev/full"], b"cannot write the output: No space"),
        (["--wrong"], b"unrecognized"),
        (["a", "-o", "no/where"], b"no/where: No such file"),
    ],
)
def test_a_failure_is_one_line_and_the_next_file_is_done(arguments, cause):
    assert cause in run("-q", *arguments, status=1).stderr
    assert sorted(os.listdir()) == (["a", "a.ctw"] if arguments[0] in ("missing", ".") else ["a"])


def test_damaged_input_leaves_no_output(folder):
    (folder / "b.ctw").write_bytes(ct.compress(TEXT)[:-1])
    assert b"cut short" in run("-d", "--rm", "b.ctw", status=1).stderr
    assert sorted(os.listdir()) == ["a", "b.ctw"]


def test_a_full_disk_leaves_no_output():
    run(
        "--rm",
        "a",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
    )
    assert os.listdir() == ["a"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_unfinished_output_is_private_and_goes_when_stopped(stop):
    with subprocess.Popen(
        [*COMMAND, "-o", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(1 << 20))  # more than a pipe holds, so it has begun to read
        process.stdin.flush()
        (partial,) = set(os.listdir()) - {"a"}
        assert partial != "out" and os.stat(partial).st_mode & 0o077 == 0
        process.send_signal(stop)
        process.stdin.close()  # Python misses a signal that comes just as it begins to wait
        assert process.wait(30) == 1 and b"interrupted" in process.stderr.read()
    assert os.listdir() == ["a"]


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    assert (
        subprocess.run([*COMMAND, "-c", "a"], stdout=writing, stderr=subprocess.PIPE).stderr == b""
    )
    os.close(writing)


def test_closed_standard_streams():
    done = subprocess.run(
        [*COMMAND, "-vc", "a"], stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2)
    )
    assert done.stdout == ct.compress(TEXT)
    run("-c", "a", status=1, preexec_fn=lambda: os.close(1))


def test_terminals():
    screen, terminal = pty.openpty()
    assert b"terminal" in run("-c", "a", stdout=terminal, status=1).stderr
    with subprocess.Popen(
        [*COMMAND, "-o", "out"], stdin=subprocess.PIPE, stderr=terminal
    ) as process:
        for seed in range(3):
            process.stdin.write(noise(1 << 20, seed))
            time.sleep(0.15)
    assert b"B/s  (standard input)" in os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)


def test_dictionaries_and_listing(folder):
    (folder / "log").write_bytes(b"".join(log_lines(200)))
    os.chmod("log", 0o600)
    run("--train", "--lines", "log", "-o", "dict")
    dictionary = ct.Dictionary.from_bytes((folder / "dict").read_bytes())
    assert (
        dictionary == ct.Dictionary.train(log_lines(200)) and os.stat("dict").st_mode & 0o077 == 0
    )
    run("--train", "-f", "-o", "dict2", input=TEXT)
    assert os.stat("dict2").st_mode & 0o077 == 0
    assert b"destroy" in run("-D", "dict", "--rm", "dict", status=1).stderr
    run("-D", "dict", "a")
    assert b"needs dictionary" in run("-t", "a.ctw", status=1).stderr
    assert run("-dc", "-D", "dict", "a.ctw").stdout == TEXT
    row = run("-l", "a.ctw").stdout.decode().splitlines()[1].split()
    assert (row[0], row[2], row[5:]) == ("1", "5,000", [str(dictionary.id), "a.ctw"])


def test_as_tars_compressor(folder):
    tar = ["tar", "-I", shlex.join(COMMAND)]
    subprocess.run([*tar, "-cf", "all.tar.ctw", "--remove-files", "a"], check=True)
    subprocess.run([*tar, "-xf", "all.tar.ctw"], check=True)
    assert (folder / "a").read_bytes() == TEXT


def test_what_a_killed_writer_flushed_is_listed_and_decompressed(folder):
    compressor = ct.Compressor()
    (folder / "log.ctw").write_bytes(compressor.compress(TEXT, compressor.FLUSH_BLOCK))
    row = run("-l", "log.ctw").stdout.splitlines()[1]
    assert b"5,000" in row and row.endswith(b"(unfinished)")
    assert b"unfinished" in run("-d", "--rm", "log.ctw", status=1).stderr
    assert (folder / "log").read_bytes() == TEXT and (folder / "log.ctw").exists()


def test_the_shell_appends_after_a_crash_and_not_beside_a_writer(folder):
    (folder / "log.ctw").write_bytes(ct.compress(b"one ")[:-2])
    with open("log.ctw", "ab") as log:
        run("-c", "a", stdout=log)
    with ct.open("log.ctw", "a"), open("log.ctw", "ab") as log:
        assert b"another writer" in run("-c", "a", stdout=log, status=1).stderr
    assert ct.decompress((folder / "log.ctw").read_bytes()) == b"one " + TEXT


def test_a_dictionary_is_private():
    os.chmod("a", 0o644)
    run("--train", "a", "-o", "dict")
    assert os.stat("dict").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments", [["-"], ["a"], ["-d", "a.ctw"]])
@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_an_overwritten_file_never_gains_readers(folder, arguments, mode):
    os.chmod("a", 0o644)
    run("a")
    (folder / "out").touch(mode)
    run("-f", "-o", "out", *arguments, input=b"secret")
    assert os.stat("out").st_mode & 0o777 == mode


def test_macos_is_asked_to_empty_the_drives_cache(monkeypatch):
    asked = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    actions.convert(parse(["-q", "--rm", "a"]), "a")
    assert asked == [51, 51]  # the file, then its folder


def test_nul_is_no_terminal_on_windows(monkeypatch):
    class Nul(io.FileIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "platform", "win32")
    with Nul(os.devnull, "w") as nul:
        assert not is_terminal(nul)


def test_folders_and_lists(folder):
    (folder / "tree" / "deep").mkdir(parents=True)
    for name in ("tree/b", "tree/deep/c"):
        (folder / name).write_bytes(TEXT)
    (folder / "tree" / "loop").symlink_to(folder)
    for _ in range(2):  # the second run finds only compressed files
        run("-rqz", "--fast", "--rm", "--no-progress", "tree")
    assert (folder / "tree/deep/c.ctw").read_bytes() == ct.compress(TEXT, 1)
    run("-rd", "tree")
    (folder / "list").write_bytes(b"tree/b\r\n\r\na\r\n")
    assert run("-c", "--best", "--filelist", "list").stdout == ct.compress(TEXT, 9) * 2
    run("--train", "tree", "--maxdict=64K", "-o", "dict")
    assert ct.Dictionary.load("dict") == ct.Dictionary.train([TEXT] * 2, max_size=65536)


def test_the_benchmark_gives_each_levels_size():
    rows = [row.split() for row in run("-b", "a").stdout.decode().splitlines()[1:]]
    assert [row[2] for row in rows] == [f"{len(ct.compress(TEXT, n)):,}" for n in range(1, 10)]
    assert len(run("-b3", "a").stdout.splitlines()) == 2 and os.listdir() == ["a"]
