"""What the models need to know about a gymnasium vector environment."""

import secrets
import weakref
from typing import Any

_first_streams: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def first_stream(envs: Any) -> int:
    """The first of a run of stream numbers that no other environment has, in any process."""
    inner = getattr(envs, "unwrapped", envs)
    if inner not in _first_streams:
        _first_streams[inner] = 2**62 | secrets.randbits(41) << 20
    return _first_streams[inner]


def _mode(envs: Any) -> str:
    # Other libraries' environments may not name a mode, and gymnasium then assumes this one.
    mode = envs.metadata.get("autoreset_mode", "NextStep")
    return str(getattr(mode, "value", mode))


def resets_in_next_step(envs: Any) -> bool:
    """Whether the step after an episode's last only resets, and ignores its action."""
    return _mode(envs) == "NextStep"


def resets_in_same_step(envs: Any) -> bool:
    """Whether an episode's last step returns the first observation of the next."""
    return _mode(envs) == "SameStep"
