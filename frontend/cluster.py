"""Work on other machines, through Dask. They share this one's files and Python environment."""

import atexit
import logging
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
import dask
from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError
from threadpoolctl import threadpool_limits

from frontend import tls
from frontend.errors import FrontendError
from frontend.parallel import Cluster

log = logging.getLogger(__name__)
logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It reports each connection.

_QUEUES = {"slurm": "SLURMCluster", "sge": "SGECluster"}
_TASKS_A_WORKER = 4
_PATIENCE = 30
"""Seconds to wait for a scheduler, and between reminders that it has no workers."""


def _submit_workers(cluster: Cluster) -> Any:
    """The queue, account and wall time come from the user's own dask-jobqueue settings.

    Whoever reaches a scheduler can run code on it, so this one takes a certificate that only its
    own workers have, and serves no dashboard.
    """
    import dask_jobqueue

    def setting(name: str, default: Any) -> Any:
        return dask.config.get(f"jobqueue.{cluster.scheduler}.{name}", None) or default

    dask.config.set({"distributed.scheduler.http.routes": []})
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    queue = getattr(dask_jobqueue, _QUEUES[cluster.scheduler])(
        cores=1,
        processes=1,
        memory=setting("memory", "4GB"),
        security=True,
        shared_temp_directory=setting("shared-temp-directory", str(Path.home())),
        scheduler_options=quiet | setting("scheduler-options", {}),
        worker_extra_args=[
            *setting("worker-extra-args", []),
            "--no-dashboard",
            f"--preload={tls.__name__}",
        ],
    )
    atexit.register(queue.close)
    queue.scale(cluster.jobs)
    queue.sync(queue._correct_state)  # Submits now, so that a refusal is an error and not a wait.
    return queue


@cache
def _client(cluster: Cluster) -> Client:
    try:
        target = _submit_workers(cluster) if cluster.scheduler in _QUEUES else cluster.scheduler
        client = Client(target, timeout=_PATIENCE, set_as_default=False)
    except (OSError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise FrontendError(f"--scheduler {cluster.scheduler}: {cause}") from error
    atexit.register(client.close)
    return client


def _run(function: Callable[[Any], Any], item: bytes) -> Any:
    """Libraries round differently with each number of threads, so each task gets one."""
    argument = cloudpickle.loads(item)
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    return function(argument)


def _threads(client: Client) -> int:
    try:
        return sum(client.nthreads().values())
    except (OSError, RuntimeError) as error:
        raise CommClosedError from error


def _result(client: Client, future: Future, cluster: Cluster) -> Any:
    while True:
        if client.cluster:
            client.cluster.scale(cluster.jobs)  # Replaces workers whose wall time has run out.
        try:
            return future.result(_PATIENCE)
        except TimeoutError:
            if future.done():
                return future.result()
            if not _threads(client):
                log.warning("%s has no workers; waiting for one", cluster.scheduler)


def cluster_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], cluster: Cluster
) -> Iterator[Result]:
    """Results in order. Dask gives the tasks of a worker that dies to another.

    Arguments go as bytes, since Dask would take any tuple or string in them for a task of its own.
    """
    client, pending = _client(cluster), deque[Future]()
    try:
        # Sent once. Unlike scattered data, a task's result is made again if its worker dies.
        shared = client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)
        for item in items:
            pending.append(client.submit(_run, shared, cloudpickle.dumps(item), pure=False))
            while len(pending) > _TASKS_A_WORKER * max(1, _threads(client)):
                yield _result(client, pending.popleft(), cluster)
        while pending:
            yield _result(client, pending.popleft(), cluster)
    except KilledWorker as error:
        raise FrontendError("several workers died on one task: give them more memory") from error
    except (CancelledError, CommClosedError) as error:
        raise FrontendError(f"--scheduler {cluster.scheduler}: the scheduler is gone") from error
