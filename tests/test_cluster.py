import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from helpers import TINY, alive, as_options, wait_until, write_skill

from skillkit.learn.checkpoint import Checkpoint

BATCH = 2 * 8 * 24


@contextmanager
def machines(tmp_path, *arguments):
    """Two torchrun agents on loopback, which share no folder but the plugin's."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as stack:
        agents = []
        for rank in range(2):
            (home := tmp_path / f"machine{rank}").mkdir(exist_ok=True)
            command = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2"]
            command += [f"--node-rank={rank}", "--master-addr=127.0.0.1", f"--master-port={port}"]
            command += ["-m", "skillkit", "train", *arguments, "--out", "run", "--sim", "mujoco"]
            command += [
                *as_options(TINY | {"train.target": 2, "train.validate_every": 1}),
                "--json",
            ]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            agents.append(
                stack.enter_context(subprocess.Popen(map(str, command), cwd=home, **pipes))
            )
            stack.callback(agents[-1].terminate)
        yield agents


@pytest.mark.skipif(sys.platform != "linux", reason="workers die with their parent only on Linux")
def test_two_machines_train_survive_a_death_and_resume(tmp_path):
    skill, run = write_skill(tmp_path), tmp_path / "machine0" / "run"
    with machines(tmp_path, skill) as agents:
        wait_until(lambda: (run / "log.jsonl").exists() or agents[0].poll() is not None)
        family = [psutil.Process(agent.pid).children(recursive=True) for agent in agents]
        workers = [members[-1] for members in family]
        listening = [c for w in workers for c in w.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        workers[1].kill()
        first, second = (agent.communicate(timeout=120)[1] for agent in agents)
    assert "another rank stopped" in first
    assert "died with status -9" in second
    wait_until(lambda: not any(alive(member.pid) for members in family for member in members))
    done = Checkpoint(run / "checkpoint.safetensors").progress.samples
    assert len(list((run / "references").iterdir())) == 3

    with machines(tmp_path, skill, "--resume", "--samples", done + 1) as agents:
        (summary, messages), (silence, _) = (agent.communicate(timeout=240) for agent in agents)
    assert [agent.returncode for agent in agents] == [0, 0], messages
    assert (json.loads(summary)["samples"], silence) == (done + BATCH, "")
    assert not list((tmp_path / "machine1").iterdir())
