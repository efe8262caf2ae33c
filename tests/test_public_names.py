"""The public names of the package, which cannot be withdrawn once they are released."""

import inspect
import pickle
import re
from pathlib import Path

import pytest

import tensure as ts

INNER = [each for name in ts.__all__ if inspect.ismodule(each := getattr(ts, name))]
MODULES = [ts, *INNER, ts.numpy.linalg]
DOCS = Path(__file__).parent.parent / "docs"

each_module = pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)


def offered(module):
    return {name for name in dir(module) if not name.startswith("_")}


@each_module
def test_a_module_offers_only_its_public_names(module):
    assert set(module.__all__) - {"Backend"} <= offered(module) <= set(module.__all__)


@each_module
def test_functions_pickle_by_name(module):
    for each in filter(inspect.isroutine, (getattr(module, name) for name in offered(module))):
        assert pickle.loads(pickle.dumps(each)) is each


def test_the_manual_has_every_name_that_is_not_numpys():
    words = {word for page in DOCS.glob("*.md") for word in re.findall(r"\w+", page.read_text())}
    own = [module for module in MODULES if not module.__name__.startswith("tensure.numpy")]
    assert {name for module in own for name in module.__all__} - words == set()
