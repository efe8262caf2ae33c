"""Tools and packages from outside the project, which only some tests need.

A test whose tool is missing is skipped, unless `TENSURE_REQUIRE_TOOLS` is set, as it is in CI.
"""

import importlib
import os
import shutil

import pytest


def missing(what):
    if os.environ.get("TENSURE_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is missing, and TENSURE_REQUIRE_TOOLS is set", pytrace=False)
    pytest.skip(f"{what} is missing", allow_module_level=True)


def package(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        missing(f"the package {name}")


def program(*names):
    """The path of the first of these that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or missing(f"the program {names[0]}")
