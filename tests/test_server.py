import hmac
import os
import subprocess
import sys
import time

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from sandbox import running_backend

from motionctrl import Edit, Generate, MotionCtrlError
from motionctrl.core.client import Call
from motionctrl.core.protocol import REQUEST_TYPES, Connection, Message, parse_message, read_connection
from motionctrl.core.wire import to_wire

LONG = Generate("walks around", seconds=900)


@pytest.fixture(scope="module")
def raw(connection):
    """A plain socket to the test backend, and its secret."""
    details = read_connection(connection)
    with zmq.Context.instance().socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 20_000
        socket.connect(details.address)
        yield socket, details.secret


def ask(raw, frames):
    socket, secret = raw
    socket.send_multipart(frames)
    return parse_message(socket.recv_multipart(), secret)


def becomes_idle(raw):
    for _ in range(100):
        if ask(raw, Message("ping", "").frames(raw[1])).body["jobs"] == 0:
            return True
        time.sleep(0.1)
    return False


def until_streaming(call):
    while not call.poll(0.5):
        pass


def test_the_socket_gives_what_python_gives(engine, connection, walk):
    for request in (Generate("jumps, then bows", seed=3, fps=24), Edit(walk, "waves", ("left_arm",), 1, 3)):
        with Call(request, connection) as call:
            result, direct = call.wait(), engine.run(request)
        assert np.allclose(result.clip.positions, direct.clip.positions, atol=1e-4)
        assert (result.name, result.steps) == (direct.name, direct.steps)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_only_the_owner_can_read_the_secret(connection):
    assert connection.stat().st_mode & 0o777 == 0o600


def test_a_long_job_streams_holds_up_no_other_client_and_can_be_cancelled(connection, raw):
    with Call(LONG, connection) as long, Call(Generate("bows"), connection) as short:
        until_streaming(long)
        assert short.wait().clip is not None
        assert ask(raw, Message("ping", "p").frames(raw[1])).body["jobs"] == 1
        assert long.result is None
    assert becomes_idle(raw)


def test_the_job_of_a_vanished_client_is_dropped(connection, raw):
    call = Call(LONG, connection)
    until_streaming(call)
    call._socket.close()
    assert becomes_idle(raw)


def test_a_wrong_secret_is_refused(connection, tmp_path):
    Connection(read_connection(connection).port, "wrong").write(tmp_path / "wrong.json")
    with (
        Call(Generate("walks"), tmp_path / "wrong.json") as call,
        pytest.raises(MotionCtrlError, match="secret"),
    ):
        call.wait()


@given(frames=st.lists(st.binary(max_size=40), min_size=1, max_size=4))
def test_unsigned_junk_gets_an_error(raw, frames):
    assert ask(raw, frames).kind == "error"


plain = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-9, 9)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["clip", "seconds", "kind", "id", "version", "data"]), inner)
    ),
)


@given(payload=st.binary(max_size=40) | plain.map(msgpack.packb))
def test_signed_junk_gets_an_error(raw, payload):
    reply = ask(raw, [hmac.digest(raw[1].encode(), payload, "sha256"), payload])
    assert reply.kind == "error" and "backend failed" not in reply.body


@given(kind=st.sampled_from(["generate", "edit", "join", "nonsense"]), body=plain)
def test_a_malformed_request_gets_an_error_with_its_id(raw, kind, body):
    reply = ask(raw, Message(kind, "mine", body).frames(raw[1]))
    assert (reply.kind, reply.id) == ("error", "mine") and "backend failed" not in reply.body


@pytest.mark.parametrize(
    "change", [{"shape": [7]}, {"dtype": "O"}, {"data": np.full(300, np.nan).tobytes()}, {"shape": [3, 100]}]
)
def test_a_malformed_clip_is_refused(raw, walk, change):
    body = {"clip": to_wire(walk)}
    body["clip"]["pelvis"] |= change
    assert "pelvis" in ask(raw, Message("describe", "", body).frames(raw[1])).body


def test_every_request_is_documented(request):
    text = (request.config.rootpath / "docs" / "protocol.md").read_text(encoding="utf-8")
    assert all(f"`{kind}`" in text for kind in REQUEST_TYPES)


def test_a_second_backend_is_refused(connection):
    environment = {**os.environ, "MOTIONCTRL_CONNECTION": str(connection)}
    second = subprocess.run(
        [sys.executable, "-m", "motionctrl", "serve"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert second.returncode == 1 and "already running" in second.stderr


def test_a_stale_connection_file_is_replaced_and_a_clean_stop_removes_it(tmp_path):
    (path := tmp_path / "connection.json").write_text("{ cut off")
    with running_backend(path), Call(Generate("walks", 1), path) as call:
        assert len(call.wait().clip) == 20
    with pytest.raises(MotionCtrlError, match="not running"):
        Call(None, path)
