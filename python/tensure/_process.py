"""Tells the native half about this process: which thread takes signals, and when it forks."""

import os
import threading

from tensure import _native


def watch() -> None:
    """Signal handlers run on the main thread: in the child of a fork, the one that forked."""
    _native.set_main_thread(threading.main_thread().ident or 0)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_native.before_fork,
            after_in_child=lambda: _native.set_main_thread(threading.get_ident()),
        )
