"""Talking to the backend without threads, and without blocking unless asked to."""

import time
import uuid
from pathlib import Path
from typing import Self

import zmq

from .errors import BackendLost, MotionCtrlError
from .protocol import Message, connection_path, parse_message, read_connection
from .requests import Preview, Request, Result
from .wire import from_wire, to_wire

PING_INTERVAL = 0.5  # s
PATIENCE = 4.0  # s that a ping may go unanswered


class Call:
    """One request, on a socket of its own, so that nothing stale can reach it. With no request, only a ping."""

    def __init__(self, request: Request | None = None, connection_file: Path | None = None) -> None:
        self.connection = read_connection(connection_file or connection_path())
        self.id = uuid.uuid4().hex
        self.device = ""  # the backend's, once it has answered
        self.progress = 0.0
        self.result: Result | None = None
        self._unanswered_since: float | None = None
        self._last_heard = 0.0
        self._asks = request is not None
        opening = request and Message(type(request).__name__.lower(), self.id, to_wire(request)).frames(
            self.connection.secret
        )
        self._socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        if self.connection.server_key:
            keys = (*zmq.curve_keypair(), self.connection.server_key.encode())
            for option, key in zip(
                (zmq.CURVE_PUBLICKEY, zmq.CURVE_SECRETKEY, zmq.CURVE_SERVERKEY), keys, strict=True
            ):
                self._socket.setsockopt(option, key)
        try:
            self._socket.connect(self.connection.address)
        except zmq.ZMQError as error:
            self._socket.close()
            raise MotionCtrlError(f"{self.connection.address} is not an address.") from error
        self._ping()
        if opening:
            self._socket.send_multipart(opening)

    def poll(self, seconds: float = 0.0) -> list[Preview]:
        """Take in what has arrived, waiting up to `seconds` for something. Raises if the call has failed."""
        previews = []
        while self.result is None and self._socket.poll(round(seconds * 1000)):
            seconds, self._unanswered_since, self._last_heard = 0, None, time.monotonic()
            message = parse_message(self._socket.recv_multipart(), self.connection.secret)
            if message.kind == "error":
                raise MotionCtrlError(message.body)
            if message.kind == "pong":
                # The first ping goes ahead of the request. A later one finds it gone after a restart.
                if self.device and self._asks and not message.body["running"]:
                    raise BackendLost("The backend stopped before it had finished.")
                self.device = message.body["device"]
            elif message.kind == "preview":
                previews.append(from_wire(Preview, message.body))
                self.progress = previews[-1].progress
            elif message.kind == "result":
                self.result = from_wire(Result, message.body)
        if self._unanswered_since is None:
            if time.monotonic() - self._last_heard > PING_INTERVAL:
                self._ping()
        elif time.monotonic() - self._unanswered_since > PATIENCE:
            silent = f"at {self.connection.host}:{self.connection.port} does not answer"
            raise BackendLost(f"The backend {'stopped before it had finished' if self.device else silent}.")
        return previews

    def wait(self) -> Result:
        while self.result is None:
            self.poll(PING_INTERVAL)
        return self.result

    def close(self) -> None:
        """Cancel the request, unless it has finished."""
        if self.device and self.result is None and not self._socket.closed:
            self._send("cancel")
            self._socket.setsockopt(zmq.LINGER, 100)
        self._socket.close()

    def _ping(self) -> None:
        self._send("ping")
        self._unanswered_since = time.monotonic()

    def _send(self, kind: str) -> None:
        self._socket.send_multipart(Message(kind, self.id).frames(self.connection.secret))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
