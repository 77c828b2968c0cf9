"""Runs each stage's script in turn, in one process, so that they share imports and workers."""

import runpy
from pathlib import Path

if __name__ == "__main__":
    for script in sorted(Path(__file__).parent.glob("stage*.py")):
        runpy.run_path(str(script), run_name="__main__")
