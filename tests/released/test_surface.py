"""All that the release offered is still offered. More may be."""

import importlib
import inspect
import json
import runpy
import sys

import pytest

from tests.released.stored import SURFACE
from tests.released.surface import PARTS

RELEASED = json.loads(SURFACE.read_text())


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS)
def test_nothing_is_gone(part, tmp_path):
    assert RELEASED[part]
    assert sorted(set(RELEASED[part]) - set(PARTS[part](tmp_path))) == []


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize(("name", "flags"), RELEASED["modules"].items())
def test_a_documented_module_is_still_a_program(name, flags, monkeypatch, capsys):
    if flags:
        monkeypatch.setattr(sys, "argv", [name, "--help"])
        with pytest.raises(SystemExit) as ended:
            runpy.run_module(name, run_name="__main__")
        shown = capsys.readouterr().out
        assert not ended.value.code and [flag for flag in flags if flag not in shown] == []
    else:  # It has no --help, and would do all its work.
        module = importlib.import_module(name)
        program = importlib.import_module(f"{name}.__main__") if hasattr(module, "__path__") else module
        assert 'if __name__ == "__main__":' in inspect.getsource(program)
