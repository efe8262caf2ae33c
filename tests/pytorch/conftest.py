import pytest

import outside


@pytest.fixture(autouse=True)
def fresh_torch():
    torch = outside.package("torch")
    torch.manual_seed(0)
    torch.compiler.reset()
