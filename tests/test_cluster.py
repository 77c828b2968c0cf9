"""A real Dask scheduler and workers on loopback, and stand-ins for Slurm's and SGE's commands."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from scenes import RATE
from tiny_recipe import TINY, run_stages

from frontend import cluster
from frontend.errors import FrontendError
from frontend.interop.kaldi import write_table
from frontend.parallel import Cluster, parallel_map
from frontend.recipe.config import Config
from frontend.recipe.experiment import Experiment

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def dask(tmp_path_factory):
    """The scheduler's address, and its two workers."""
    folder, command = tmp_path_factory.mktemp("dask"), [sys.executable, "-m", "dask"]
    shared = [*LOOPBACK, "--scheduler-file", "scheduler.json"]
    options = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen([*command, *own, *shared], cwd=folder, stderr=subprocess.DEVNULL)
        for own in options
    ]
    try:
        for _ in range(600):
            time.sleep(0.1)
            if (path := folder / "scheduler.json").exists() and path.read_text().endswith("}"):
                break
        workers = Cluster(json.loads(path.read_text())["address"], 1)
        cluster._client(workers).wait_for_workers(2, timeout=60)
        yield workers, processes[1:]
        cluster._client(workers).close()
    finally:
        for process in processes:
            process.kill()
            process.wait()


def kill_when_busy(process, folder, killed):
    """Once the stage has some output, and while it has more to do."""
    while not list(folder.glob("*.shards/1.jsonl.gz")):
        time.sleep(0.02)
    process.kill()
    killed.append(not (folder / "train.jsonl.gz").exists())


def test_two_workers_give_the_output_of_one_job_though_one_is_killed(dask, tmp_path):
    (workers, processes), killed = dask, []
    settings = {"array": "mono", "rt60": [0.3, 0.3], "rows": ["rtf-gain"], "hmm_iterations": 3}
    config = Config(**TINY | settings | {"language": "ja", "recognizer": "hmm"})
    alone, spread = (
        Experiment(tmp_path / "1", config, 1),
        Experiment(tmp_path / "2", config, workers),
    )
    arguments = processes[0], spread.folder(2), killed
    threading.Thread(target=kill_when_busy, args=arguments, daemon=True).start()
    for experiment in (spread, alone):
        run_stages(experiment, range(1, 9))
    assert killed == [True] and processes[1].poll() is None
    kinds = ("[!.]*.wav", "*.npy", "*.safetensors", "*.ark", "*.ctm", "*.hyp")
    for kind in kinds:
        ours, theirs = (
            {
                path.relative_to(own.root): soundfile.read(path)[0].tobytes()
                if path.suffix == ".wav"  # A float WAV's header holds the time.
                else path.read_bytes()
                for path in own.root.rglob(kind)
            }
            for own in (spread, alone)
        )
        assert ours and ours == theirs


def test_enhance_runs_on_workers_and_their_errors_come_back(
    dask, cli, tmp_path, distant, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for k in range(3):
        soundfile.write(f"{k}.wav", distant[k], RATE)
    write_table(tmp_path / "wav.scp", {f"u{k}": f"{k}.wav" for k in range(4)})
    for name, options in (("here", []), ("there", ["--scheduler", dask[0].scheduler])):
        status, _, report = cli("enhance", "scp:wav.scp", f"ark:{name}", *options)
        assert status == 2 and "3.wav: No such file" in report and "left out: u3" in report
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()

    def refuse(item):
        raise FrontendError(f"not {item}")

    with pytest.raises(FrontendError, match=r"not \(<built-in function abs>, -1\)"):
        list(parallel_map(refuse, [(abs, -1)], dask[0]))


def test_a_scheduler_that_is_not_there_is_one_line(monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
    with pytest.raises(FrontendError, match=f"--scheduler {address}: [^\n]*$"):
        list(parallel_map(abs, [1], Cluster(address, 1)))


@pytest.mark.parametrize(
    ("queue", "submit", "cancel"), [("slurm", "sbatch", "scancel"), ("sge", "qsub", "qdel")]
)
def test_workers_are_submitted_to_a_queue_and_cancelled(tmp_path, distant, queue, submit, cancel):
    scripts = {
        submit: 'cp "${@: -1}" job.$$; setsid bash job.$$ >/dev/null 2>&1 & echo $! | tee -a jobs',
        cancel: 'echo "$1" >> cancelled; kill -- "-$1" 2>/dev/null; true',
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    settings = {"queue": "short", "interface": "lo", "shared-temp-directory": str(tmp_path)}
    (tmp_path / "jobqueue.yaml").write_text(json.dumps({"jobqueue": {queue: settings}}))
    soundfile.write(tmp_path / "a.wav", distant[0], RATE)
    write_table(tmp_path / "wav.scp", {"a": "a.wav"})
    command = [os.path.join(os.path.dirname(sys.executable), "asr-frontend"), "enhance"]
    command += ["scp:wav.scp", "out", "--method", "none", "--scheduler", queue, "--nj", "2"]
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DASK_CONFIG": "jobqueue.yaml"}
    try:
        subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True, timeout=100)
    finally:
        jobs = (tmp_path / "jobs").read_text().split()
        for job in jobs:
            with suppress(ProcessLookupError):
                os.killpg(int(job), signal.SIGKILL)
    np.testing.assert_array_equal(
        *(soundfile.read(tmp_path / p)[0] for p in ("a.wav", "out/wav/a.wav"))
    )
    assert len(jobs) == 2 and sorted((tmp_path / "cancelled").read_text().split()) == sorted(jobs)
    script = next(tmp_path.glob("job.*")).read_text()
    assert "short" in script and "tls://127.0.0.1" in script


def test_workers_that_are_used_again_follow_the_working_directory(tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        assert set(parallel_map(os.path.abspath, ["a"] * 4, 2)) == {str(folder / "a")}


def test_local_jobs_open_no_port_and_read_their_items_as_they_go():
    script = """
import itertools, psutil
from frontend.parallel import parallel_map
def ports(_):
    family = psutil.Process().parent()
    return [own for process in (family, *family.children()) for own in process.net_connections()]
print(list(itertools.islice(parallel_map(ports, itertools.count(), 2), 3)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert result.stdout == b"[[], [], []]\n"
