"""Lets long work run Python's signal handlers, so that Ctrl-C stops it."""

import os
import threading

from tensure import _native


def follow_main_thread() -> None:
    """Names the thread that runs the handlers: in the child of a fork, the one that forked."""
    _native.set_main_thread(threading.main_thread().ident or 0)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: _native.set_main_thread(threading.get_ident()))
