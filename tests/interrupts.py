"""Ways to interrupt a call, as Ctrl-C or another signal's handler does."""

import signal
import sys
from contextlib import contextmanager

import pytest

DIRECT = ("compress", "read", "encode_into", "decode_into")


@contextmanager
def alarm(seconds=0.02, handler=signal.default_int_handler):
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs a timer signal")
    previous = signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def lose_the_result(method, *arguments, error=KeyboardInterrupt):
    """Raises `error` as the core returns, which is when a handler runs after a short call."""

    def profile(frame, event, function):
        if event == "c_return":
            is_native = "_native" in type(function.__self__).__module__
            is_direct = is_native and function.__name__ in DIRECT
            if is_direct or (frame.f_code.co_name, function.__name__) == ("guarded", "extend"):
                raise error

    with pytest.raises(error):
        sys.setprofile(profile)
        try:
            method(*arguments)
        finally:
            sys.setprofile(None)


@contextmanager
def interrupted_after(name, handler):
    """Runs `handler` once, as a signal's would run, when a built-in of this name returns."""

    def profile(frame, event, function):
        if event == "c_return" and function.__name__ == name:
            sys.setprofile(None)
            handler()

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)
