"""A backend for a studio: encrypted, and batching. All of it on loopback."""

import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from sandbox import running_backend

from motionctrl import Generate, MotionCtrlError
from motionctrl.core import client
from motionctrl.core.client import Call
from motionctrl.core.protocol import read_connection
from motionctrl.model.batching import Batcher


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def access(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with running_backend(folder / "connection.json", "--listen", free_address(), "--batch", "4"):
        yield folder / "access.json"


def test_nothing_readable_crosses_the_wire(access, tmp_path):
    real, seen = read_connection(access), bytearray()

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                seen.extend(data)
                sink.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as relay:
        replace(real, port=relay.getsockname()[1]).write(tmp_path / "relayed.json")
        call = Call(Generate("does a secret dance", 1), tmp_path / "relayed.json")
        with call, relay.accept()[0] as near, socket.create_connection(("127.0.0.1", real.port)) as far:
            for ends in ((near, far), (far, near)):
                threading.Thread(target=pump, args=ends, daemon=True).start()
            assert len(call.wait().clip) == 20
    assert len(seen) > 10_000 and b"secret dance" not in seen and b"rotations" not in seen


@pytest.mark.parametrize(
    ("change", "cause"), [({"secret": "guess"}, "secret"), ({"server_key": ""}, "not answer")]
)
def test_a_client_needs_both_the_key_and_the_secret(access, tmp_path, monkeypatch, change, cause):
    monkeypatch.setattr(client, "PATIENCE", 1.0)
    replace(read_connection(access), **change).write(tmp_path / "other.json")
    with (
        Call(Generate("walks"), tmp_path / "other.json") as call,
        pytest.raises(MotionCtrlError, match=cause),
    ):
        call.wait()


def test_another_host_is_never_spoken_to_in_the_clear(tmp_path):
    (path := tmp_path / "plain.json").write_text(json.dumps({"port": 1, "secret": "s", "host": "localhost"}))
    with pytest.raises(MotionCtrlError, match="not a connection file"):
        read_connection(path)


def test_batched_requests_give_what_lone_ones_do(access, engine):
    requests = [Generate(prompt, 1.5, seed=2) for prompt in ("walks", "bows", "waves", "jumps")]
    for request, call in [(request, Call(request, access)) for request in requests]:
        with call:
            # Sums round differently in a batch, which can tip the choice of a code.
            assert np.abs(call.wait().clip.positions - engine.run(request).clip.positions).mean() < 0.02


def test_calls_that_wait_together_run_as_one():
    batcher, sizes = Batcher(), []

    def scaled(rows, factor):
        sizes.append(len(rows[0]))
        return (rows[0] * factor,)

    with ThreadPoolExecutor() as pool:
        with batcher.device_lock:
            answers = [
                pool.submit(batcher.run, scaled, (torch.ones(n),), f) for n, f in ((1, 2), (2, 2), (4, 3))
            ]
            while len(batcher.waiting) < 3:
                pass
        assert [answer.result()[0].tolist() for answer in answers] == [[2], [2, 2], [3] * 4]
    assert sorted(sizes) == [3, 4]


def test_a_restart_keeps_the_keys_and_fails_the_lost_request(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 60.0)
    options, access = (tmp_path / "connection.json", "--listen", free_address()), tmp_path / "access.json"
    with running_backend(*options) as first:
        lost, keys = Call(Generate("walks around", 900), access), access.read_text()
        while not lost.poll(0.5):
            pass
        first.kill()
    with running_backend(*options), lost, Call(Generate("walks", 1), access) as call:
        with pytest.raises(MotionCtrlError, match="stopped before"):
            lost.wait()
        assert call.wait().clip and access.read_text() == keys


def test_the_backend_ends_with_its_parent(tmp_path):
    with (
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent,
        running_backend(path := tmp_path / "connection.json", "--parent", str(parent.pid)) as backend,
    ):
        parent.kill()
        assert backend.wait(20) == 0 and not path.exists()
