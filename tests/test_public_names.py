"""The names that the manual shows stay where it shows them."""

import importlib
import json
from pathlib import Path

import pytest

PUBLIC = json.loads(Path(__file__).with_name("public_names.json").read_text())


@pytest.mark.parametrize("name", PUBLIC)
def test_a_module_keeps_its_names(name):
    module = importlib.import_module(name)
    wanted = PUBLIC[name].split()
    assert [each for each in wanted if not hasattr(module, each)] == []
    assert set(wanted) <= set(module.__all__)
