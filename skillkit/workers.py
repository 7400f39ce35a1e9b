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
from dataclasses import asdict, dataclass
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from skillkit.cluster import Cluster
from skillkit.errors import SkillkitError
from skillkit.storage import write_bytes

Report = Callable[[dict[str, Any]], None]
_PR_SET_PDEATHSIG = 1
_PEER_LOST = (
    "A worker of another rank stopped, or its connection broke; its own output says why. The run "
    "continues from its checkpoint with --resume."
)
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
        encoded = json.dumps(value).encode()
        return [json.loads(self._broadcast(encoded, rank)) for rank in range(self.count)]

    def mirror(self, folder: Path, *patterns: str) -> None:
        """Wait for every worker, and give each one's `folder` the files that only others' have."""
        self.gather(None)
        found = (path for pattern in patterns for path in folder.glob(pattern))
        held = [
            {*names} for names in self.gather([p.relative_to(folder).as_posix() for p in found])
        ]
        for name in sorted(set.union(*held) - set.intersection(*held)):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise SkillkitError(
                    f"A worker offered {name!r}, which is outside the run's folder."
                )
            owner = next(rank for rank, names in enumerate(held) if name in names)
            own = (folder / name).read_bytes() if owner == self.rank else b""
            content = self._broadcast(own, owner)
            if name not in held[self.rank]:
                write_bytes(folder / name, content)

    def _broadcast(self, content: bytes, sender: int) -> bytes:
        """As plain bytes, since torch's own calls for objects unpickle what they receive."""
        import torch
        from torch import distributed

        size = torch.tensor(len(content))
        distributed.broadcast(size, sender)
        buffer = bytearray(content if sender == self.rank else int(size))
        if buffer:
            distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), sender)
        return bytes(buffer)


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, 8)


def workers_for(items: int) -> int:
    """A worker takes seconds to start, so each gets at least a few items."""
    return max(1, min(available_cores(), items // 4))


def run_workers(
    function: str, arguments: dict[str, Any], workers: int | Cluster, report: Report | None
) -> list[Any]:
    """Call `module:function(worker, **arguments)` in so many processes; return each result.

    In a cluster there is one process here, which joins those of the other ranks.
    """
    cluster = workers if isinstance(workers, Cluster) else None
    count = workers if isinstance(workers, int) else 1
    environment = _KEEP_MEMORY | dict.fromkeys(_ONE_THREAD, "1") | dict(os.environ)
    if not cluster or cluster.on_loopback:
        interface = "lo" if sys.platform == "linux" else "lo0"
        environment["GLOO_SOCKET_IFNAME"] = environment["NCCL_SOCKET_IFNAME"] = interface
    environment["PYTHONPATH"] = os.pathsep.join(path or os.getcwd() for path in sys.path)
    for name in ("WORLD_SIZE", "RANK", "LOCAL_RANK"):  # skrl would start NCCL on import
        environment.pop(name, None)
    messages: queue.Queue[tuple[int, dict[str, Any]]] = queue.Queue()
    processes = []
    results: dict[int, Any] = {}
    with tempfile.TemporaryDirectory(prefix="skillkit-") as folder:
        job = {"function": function, "arguments": arguments, "count": count, "folder": folder}
        job |= asdict(cluster) if cluster else {}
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
                print(json.dumps({"rank": rank} | job), file=process.stdin, flush=True)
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
            _join(job)
        module, name = job["function"].split(":")
        worker = Worker(job["rank"], job["count"], lambda event: send(event=event))
        send(result=getattr(import_module(module), name)(worker, **job["arguments"]))
        return
    except SkillkitError as error:
        send(mistake=str(error))
    except Exception as error:
        if "local_rank" in job and _raised_by_a_collective(error):
            send(mistake=_PEER_LOST)
        else:
            send(crash=traceback.format_exc())
    watcher.join()  # exiting would break the others' connections, and hide the cause


def _raised_by_a_collective(error: Exception) -> bool:
    return "distributed" in Path(traceback.extract_tb(error.__traceback__)[-1].filename).parts


def _join(job: dict[str, Any]) -> None:
    import torch
    from torch import distributed

    backend, store = "gloo", None  # with no store, torch uses the one that torchrun hosts
    if "local_rank" not in job:
        store = distributed.FileStore(str(Path(job["folder"]) / "rendezvous"), job["count"])
    elif torch.cuda.is_available():
        backend = "cpu:gloo,cuda:nccl"
        torch.cuda.set_device(job["local_rank"])
    patience = timedelta(hours=6)  # a peer may be dreaming or compiling; deaths show at once
    distributed.init_process_group(
        backend, store=store, rank=job["rank"], world_size=job["count"], timeout=patience
    )
