"""The command's help, and what it says when an extra is missing."""

import argparse
import re
import shlex
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

from frontend.cli.main import parser
from frontend.extras import EXTRAS
from frontend.interop.kaldi import write_table


def commands(parent):
    for action in parent._actions:
        if isinstance(action, argparse._SubParsersAction):
            for own in action.choices.values():
                yield own
                yield from commands(own)


@pytest.mark.parametrize("command", list(commands(parser())), ids=lambda own: own.prog)
def test_each_commands_help_has_an_example_that_it_accepts(command):
    examples = re.findall(r"^  (asr-frontend [^<\n]*)", command.epilog, re.MULTILINE)
    assert examples and "example" in command.format_help()
    for example in examples:
        assert example.startswith(command.prog)
        assert parser().parse_args(shlex.split(example)[1:]).run


def test_help_imports_nothing_slow():
    script = "import sys, frontend.cli.main as m; m.parser().format_help(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "torch", "joblib", "pydantic", "importlib.metadata"} & set(modules)


@pytest.mark.parametrize(
    ("module", "extra", "arguments"),
    [
        ("kaldifst", "recipes", "recipe"),
        ("pydantic", "recipes", "train orienter --speech a.wav"),
        ("transformers", "recognizers", "adapt data out"),
        ("distributed", "cluster", "enhance data out --scheduler tcp://127.0.0.1:1"),
    ],
)
def test_a_missing_extra_is_named_with_its_command(
    cli, tmp_path, monkeypatch, module, extra, arguments
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    write_table(tmp_path / "data/wav.scp", {"a": "a.wav"})
    status, _, report = cli(*arguments.split())
    assert status == 2 and report.count("\n") == 1 and module in report
    assert shlex.split(report)[-4:] == ["-m", "pip", "install", f"asr-frontend[{extra}]"]
    assert [own.name for own in tmp_path.iterdir()] == ["data"]


def test_the_extras_that_are_checked_for_are_those_that_are_declared():
    (setup := ConfigParser()).read(Path(__file__).parents[1] / "setup.cfg")
    renamed = {"yaml": "pyyaml", "pyopenjtalk": "pyopenjtalk-plus"}
    for extra, modules in EXTRAS.items():
        declared = re.findall(r"^[\w-]+", setup["options.extras_require"][extra], re.MULTILINE)
        wanted = {renamed.get(own, own.replace("_", "-")) for own in modules.split()}
        assert set(declared) - wanted == ({"transformers"} if extra == "recipes" else set())
        assert wanted <= set(declared)
