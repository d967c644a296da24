"""A lock that a forked child never inherits while another thread holds it."""

import os
import threading
import weakref

_locks: "weakref.WeakSet[ForkSafeLock]" = weakref.WeakSet()
_registry = threading.RLock()
_held_for_fork: list["ForkSafeLock"] = []


class ForkSafeLock:
    """It is re-entrant. A fork waits for it, so the child gets whatever it guards in a whole state."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        with _registry:
            _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _before_fork() -> None:
    _registry.acquire()
    for lock in list(_locks):
        lock.__enter__()
        _held_for_fork.append(lock)


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().__exit__()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
