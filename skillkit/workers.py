"""Running one function in a process per core, joined by `torch.distributed`.

Workers are fresh interpreters, so a user's script needs no `__main__` guard. They talk to the
parent in JSON lines, and die with it.
"""

import ctypes
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from skillkit.errors import SkillkitError

Report = Callable[[dict[str, Any]], None]
_PR_SET_PDEATHSIG = 1
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC")
# glibc would otherwise hand each large tensor's pages back, and fault them in again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@dataclass(frozen=True)
class Worker:
    rank: int = 0
    count: int = 1
    report: Report = lambda event: None

    def share(self, total: int) -> range:
        return range(self.rank, total, self.count)

    def gather(self, value: Any) -> list[Any]:
        """Every worker's `value` (plain JSON data), by rank. Waits for them all."""
        if self.count == 1:
            return [value]
        import torch
        from torch import distributed

        encoded = torch.tensor(list(json.dumps(value).encode()), dtype=torch.uint8)
        size = torch.tensor(len(encoded))
        distributed.all_reduce(size, distributed.ReduceOp.MAX)
        padded = torch.nn.functional.pad(encoded, (0, int(size) - len(encoded)), value=ord(" "))
        parts = [torch.empty_like(padded) for _ in range(self.count)]
        distributed.all_gather(parts, padded)
        return [json.loads(bytes(part.tolist())) for part in parts]


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, 8)


def workers_for(items: int) -> int:
    """A worker takes seconds to start, so each gets at least a few items."""
    return max(1, min(available_cores(), items // 4))


def run_workers(
    function: str, arguments: dict[str, Any], count: int, report: Report | None
) -> list[Any]:
    """Call `module:function(worker, **arguments)` in `count` processes; return each result."""
    environment = _KEEP_MEMORY | dict.fromkeys(_ONE_THREAD, "1") | dict(os.environ)
    environment["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    environment["PYTHONPATH"] = os.pathsep.join(path or os.getcwd() for path in sys.path)
    environment.pop("WORLD_SIZE", None)  # skrl would start NCCL on import
    messages: queue.Queue[tuple[int, dict[str, Any]]] = queue.Queue()
    processes = []
    results: dict[int, Any] = {}
    with tempfile.TemporaryDirectory(prefix="skillkit-") as folder:
        job = {"function": function, "arguments": arguments, "count": count, "folder": folder}
        try:
            for rank in range(count):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", "from skillkit.workers import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=environment,
                    text=True,
                    start_new_session=True,  # Ctrl-C is the parent's to handle
                )
                processes.append(process)
                print(json.dumps(job | {"rank": rank}), file=process.stdin, flush=True)
                threading.Thread(
                    target=_relay, args=(rank, process.stdout, messages), daemon=True
                ).start()
            while len(results) < count:
                rank, message = messages.get()
                if "result" in message:
                    results[rank] = message["result"]
                elif "event" in message and report:
                    report(message["event"])
                elif "event" not in message and rank not in results:
                    raise _failure(rank, message, processes)
            for process in processes:  # Genesis saves its compiled kernels on a clean exit
                with suppress(subprocess.TimeoutExpired):
                    process.wait(60)
        finally:
            for process in processes:
                process.kill()
                process.wait()
                assert process.stdin
                process.stdin.close()
    return [results[rank] for rank in range(count)]


def _relay(rank: int, lines: IO[str], messages: queue.Queue[tuple[int, dict[str, Any]]]) -> None:
    with lines:
        for line in lines:
            if line.endswith("\n"):
                messages.put((rank, json.loads(line)))
    messages.put((rank, {}))


def _failure(
    rank: int, message: dict[str, Any], processes: list[subprocess.Popen[str]]
) -> Exception:
    if "mistake" in message:
        return SkillkitError(message["mistake"])
    if not message:
        processes[rank].wait()
    for dead, process in enumerate(processes):  # a death also breaks the others' connections
        if process.poll():
            return SkillkitError(
                f"Worker {dead} died with status {process.returncode}; status -9 often means that "
                "memory ran out. A training run continues from its checkpoint with --resume."
            )
    return RuntimeError(f"Worker {rank} failed:\n{message.get('crash', 'it exited early')}")


def serve() -> None:
    """A worker's whole life."""
    if sys.platform == "linux":  # works even while a compiler holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what libraries and plugins print must not reach the channel
    job = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True)
    watcher.start()

    def send(**message: Any) -> None:
        sys.stdout.flush()
        print(json.dumps(message), file=channel, flush=True)

    try:
        if job["count"] > 1:
            _join(job["rank"], job["count"], Path(job["folder"]))
        module, name = job["function"].split(":")
        worker = Worker(job["rank"], job["count"], lambda event: send(event=event))
        send(result=getattr(import_module(module), name)(worker, **job["arguments"]))
        return
    except SkillkitError as error:
        send(mistake=str(error))
    except Exception:
        send(crash=traceback.format_exc())
    watcher.join()  # exiting would break the others' connections, and hide the cause


def _join(rank: int, count: int, folder: Path) -> None:
    from torch import distributed

    store = distributed.FileStore(str(folder / "rendezvous"), count)
    patience = timedelta(hours=6)  # a peer may be dreaming or compiling; the parent sees deaths
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=count, timeout=patience
    )
