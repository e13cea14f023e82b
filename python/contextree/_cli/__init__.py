"""The `contextree` command."""

import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial

from contextree._cli import actions, benchmark, inputs
from contextree._cli.options import parse
from contextree._cli.terminal import Refusal, printable, say
from contextree._errors import Error


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    _handle_signals()
    options = parse(sys.argv[1:] if arguments is None else arguments)
    try:
        if not _attempt(None, partial(inputs.expand, options)):
            return 1
        if options.train:
            return int(not _attempt(options.output, partial(actions.train, options)))
        if options.dictionary_path is not None and not _attempt(
            options.dictionary_path, partial(actions.load_dictionary, options)
        ):
            return 1
        action = actions.convert
        if options.follow:
            action = actions.follow_log
        elif options.describe or options.benchmark:
            action = actions.describe if options.describe else benchmark.measure
            heading = actions.print_heading if options.describe else benchmark.print_heading
            if not _attempt("standard output", heading):
                return 1
        outcomes = [_attempt(name, partial(action, options, name)) for name in options.files]
    except KeyboardInterrupt:
        if options.follow:  # which has no other end
            return 0
        say("contextree: interrupted")
        return 1
    return int(not all(outcomes))


def _handle_signals() -> None:
    """A closed pipe ends the process quietly. Other ways of being stopped clean up first."""
    stops = [signal.SIGTERM]
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        stops.append(signal.SIGHUP)
    for stop in stops:
        if signal.getsignal(stop) == signal.SIG_DFL:  # nohup's wish stands
            signal.signal(stop, signal.default_int_handler)


def _attempt(name: str | None, action: Callable[[], None]) -> bool:
    """Run `action`, and report a failure in one line."""
    try:
        action()
    except OSError as error:
        name, cause = error.filename or name, error.strerror or str(error)
    except (Error, Refusal, ValueError, MemoryError) as error:
        cause = str(error).replace("raise memory_limit", "raise --memory") or "out of memory"
    else:
        return True
    say(f"contextree: {printable(name or '-')}: {cause}")
    return False
