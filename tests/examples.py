"""Runs the examples on a page of the docs, in their order, among the files that they name."""

import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import soundfile
import yaml
from scenes import RATE, babble

import frontend
from frontend.interop.kaldi import write_table
from frontend.model import copy_model
from frontend.recipe.config import Config

ROOT = Path(__file__).resolve().parents[1]
STAND_INS = """
set -euo pipefail
asr-frontend() {
  case $1 in
    recipe|train|adapt) "$PYTHON" -P -m frontend "$@" ;;
    *) command asr-frontend "$@" ;;
  esac
}
make() { command make --dry-run --directory "$ROOT" "$@" > /dev/null; }
python() {
  for word in "${@:2}"; do
    [[ $word != --* ]] || grep -q -e "\\"$word\\"" "$ROOT/$1" "$ROOT/benchmarks/common.py"
  done
  test -f "$ROOT/$1"
}
arecord() { cat far.raw; }
pocketsphinx_continuous() { test "$(wc -c)" = 96000; }
pip() { :; }
sudo() { :; }
python3.14() { mkdir -p .venv/bin; touch .venv/bin/activate; }
"""
"""What installs, needs a device or takes minutes is not run. Its options are checked instead."""
PARSE_ONLY = f"""#!{sys.executable}
import sys
from pathlib import Path
from frontend.cli.main import parser
from frontend.recipe.stages import CONF
options = parser().parse_args(sys.argv[4:])
for name in getattr(options, "config", []):
    assert name.exists() or (CONF / options.recipe / f"{{name}}.yaml").exists(), name
"""


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def furnish(folder, distant):
    """far.wav is a ReSpeaker's six channels; the corpus is mono, and labelled by theta."""
    (folder / "recipes").symlink_to(ROOT / "recipes")
    (folder / "parse-only").write_text(PARSE_ONLY)
    (folder / "parse-only").chmod(0o755)
    copy_model(folder / "my-room", None)
    device = distant[[0, 4, 6, 0, 2, 1]]
    for name in ("far", "meeting"):
        soundfile.write(folder / f"{name}.wav", device.T, RATE)
    (32767 * device.T).astype("<i2").tofile(folder / "far.raw")
    for k in range(2):
        soundfile.write(folder / f"utt{k}.wav", babble(k, RATE)[0], RATE)
    for part in ("train", "test"):
        tables = {
            "wav.scp": {f"utt{k}": folder / f"utt{k}.wav" for k in range(2)},
            "text": {"utt0": "one two", "utt1": "three"},
            "utt2spk": {"utt0": "a", "utt1": "b"},
            "utt2theta": {"utt0": 0, "utt1": 90},
        }
        for name, table in tables.items():
            write_table(folder / "data" / part / name, table)
    write_table(folder / "hyp.txt", {"utt0": "one too", "utt1": "three"})
    write_table(folder / "data/array/wav.scp", {"far": folder / "far.wav"})
    frontend.load_cuts(folder / "data/train").to_file(folder / "cuts.jsonl.gz")


def run_examples(page, folder, distant):
    """Gives the number of blocks that it ran."""
    furnish(folder, distant)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "ROOT": str(ROOT), "PYTHON": str(folder / "parse-only")}
    names, count = {"__name__": __name__}, 0
    for kind, text in blocks(page):
        count += kind in ("sh", "python")
        if kind == "sh":
            result = subprocess.run(
                ["bash", "-c", STAND_INS + text],
                cwd=folder,
                env=variables,
                capture_output=True,
                timeout=120,
            )
            assert not result.returncode, f"{text}\n{result.stderr.decode()}"
        elif kind == "python":
            with chdir(folder):
                exec(compile(text, page.name, "exec"), names)
        elif kind == "yaml" and "jobqueue" not in text:
            Config(**yaml.safe_load(text))
            (folder / "mine.yaml").write_text(text)
        elif kind == "csv":
            (folder / "head.csv").write_text(text)
    return count
