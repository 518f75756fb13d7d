"""The backend: one thread answers the socket while workers take turns on the jobs."""

import logging
import queue
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zmq

from motionctrl.access import Access
from motionctrl.core.client import Call
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.protocol import (
    LOOPBACK,
    MAX_MESSAGE_BYTES,
    REQUEST_TYPES,
    Connection,
    Message,
    parse_message,
    read_connection,
)
from motionctrl.core.requests import Preview, Result
from motionctrl.core.wire import from_wire, to_wire
from motionctrl.engine import MotionCtrl
from motionctrl.model.batching import Batcher

MAX_JOBS = 64
STOP_CHECK_MS = 200
RIVAL_SECONDS = 0.5  # that an earlier backend gets to show that it is alive


@dataclass
class Job:
    client: bytes
    id: str
    updates: Iterator[Preview | Result]
    cancelled: bool = False


class Server:
    """Up to `batch` requests run at once, and share their network calls."""

    def __init__(
        self, engine: MotionCtrl, connection_file: Path, batch: int = 1, access: Access | None = None
    ) -> None:
        self.engine, self.connection_file = engine, connection_file
        engine.networks.call.batcher = Batcher() if batch > 1 else None
        self.workers = [threading.Thread(target=self._work, daemon=True) for _ in range(batch)]
        self.stopping = threading.Event()
        self.context = zmq.Context()
        self.context.linger = 0
        self.socket = self.context.socket(zmq.ROUTER)
        self.socket.maxmsgsize = MAX_MESSAGE_BYTES
        self.socket.router_mandatory = True  # so that sending to a vanished client fails
        self.socket.sndhwm = 10_000
        self.connection = self._bind_encrypted(access) if access else self._bind_locally()
        self.finished = self.context.socket(zmq.PULL)
        self.finished.bind("inproc://finished")
        self.jobs: dict[tuple[bytes, str], Job] = {}
        self.turns: queue.SimpleQueue[Job | None] = queue.SimpleQueue()

    def _bind_locally(self) -> Connection:
        self.socket.bind(f"tcp://{LOOPBACK}:*")
        port = self.socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]
        return Connection(int(port), secrets.token_hex(32))

    def _bind_encrypted(self, access: Access) -> Connection:
        self.socket.curve_server, self.socket.curve_secretkey = True, access.private_key
        address = f"{access.interface}:{access.connection.port}"
        try:
            self.socket.bind(f"tcp://{address}")
        except zmq.ZMQError as error:
            self.context.destroy()
            raise MotionCtrlError(f"Cannot listen on {address}: {zmq.strerror(error.errno or 0)}.") from error
        return access.connection

    def serve(self, on_ready: Callable[[], None]) -> None:
        """Until `stopping` is set."""
        for worker in self.workers:
            worker.start()
        poller = zmq.Poller()
        poller.register(self.socket, zmq.POLLIN)
        poller.register(self.finished, zmq.POLLIN)
        try:
            self.connection.write(self.connection_file)
            on_ready()
            while not self.stopping.is_set():
                ready = dict(poller.poll(STOP_CHECK_MS))
                if self.socket in ready:
                    self._receive(*self.socket.recv_multipart())
                if self.finished in ready:
                    client, job_id, over, *frames = self.finished.recv_multipart()
                    self._pass_on(client, job_id.decode(), frames, any(over))
        finally:
            with suppress(MotionCtrlError):
                if read_connection(self.connection_file) == self.connection:
                    self.connection_file.unlink()
            for _ in self.workers:
                self.turns.put(None)
            for worker in self.workers:
                worker.join()
            self.context.destroy()

    def _receive(self, client: bytes, *frames: bytes) -> None:
        message = Message("", "")
        try:
            message = parse_message(list(frames), self.connection.secret)
            if message.kind == "ping":
                running = (client, message.id) in self.jobs
                body = {"device": self.engine.device.type, "jobs": len(self.jobs), "running": running}
                self._reply(client, Message("pong", message.id, body))
            elif message.kind == "cancel":
                self._drop(client, message.id)
                self._reply(client, Message("cancelled", message.id))
            else:
                self._accept(client, message)
        except Exception as error:
            self._reply(client, _failure(message.id, error))

    def _accept(self, client: bytes, message: Message) -> None:
        if message.kind not in REQUEST_TYPES:
            raise MotionCtrlError(
                f"Unknown request {message.kind[:40]!r}; choose from {', '.join(REQUEST_TYPES)}."
            )
        if (client, message.id) in self.jobs:
            raise MotionCtrlError("A request with that id is still running.")
        if len(self.jobs) >= MAX_JOBS:
            raise MotionCtrlError(f"The backend already has {MAX_JOBS} requests; try again shortly.")
        request = from_wire(REQUEST_TYPES[message.kind], message.body)
        self.jobs[client, message.id] = job = Job(client, message.id, self.engine.stream(request))
        self.turns.put(job)

    def _pass_on(self, client: bytes, job_id: str, frames: list[bytes], over: bool) -> None:
        if (client, job_id) in self.jobs and (not self._send(client, frames) or over):
            self._drop(client, job_id)

    def _drop(self, client: bytes, job_id: str) -> None:
        if job := self.jobs.pop((client, job_id), None):
            job.cancelled = True

    def _reply(self, client: bytes, message: Message) -> None:
        self._send(client, message.frames(self.connection.secret))

    def _send(self, client: bytes, frames: list[bytes]) -> bool:
        try:
            self.socket.send_multipart([client, *frames], zmq.NOBLOCK)
        except zmq.ZMQError:
            return False
        return True

    def _work(self) -> None:
        """Advance each job by one update in turn, so that a long one holds no other up."""
        with self.context.socket(zmq.PUSH) as out:
            out.sndhwm = 0
            out.connect("inproc://finished")
            while job := self.turns.get():
                if job.cancelled:
                    continue
                try:
                    update = next(job.updates)
                    over = isinstance(update, Result)
                    frames = Message("result" if over else "preview", job.id, to_wire(update)).frames(
                        self.connection.secret
                    )
                except Exception as error:
                    over, frames = True, _failure(job.id, error).frames(self.connection.secret)
                out.send_multipart([job.client, job.id.encode(), bytes([over]), *frames])
                if not over:
                    self.turns.put(job)


def _failure(message_id: str, error: Exception) -> Message:
    if isinstance(error, MotionCtrlError):
        return Message("error", message_id, str(error))
    logging.getLogger(__name__).error("A request failed", exc_info=error)
    return Message(
        "error", message_id, f"The backend failed with {type(error).__name__}; its log has the details."
    )


def check_not_running(connection_file: Path) -> None:
    """Two backends cannot share a connection file."""
    try:
        with Call(None, connection_file) as call:
            call.poll(RIVAL_SECONDS)
    except MotionCtrlError:
        return
    if call.device:
        raise MotionCtrlError(f"A backend is already running, as {connection_file} says; stop it first.")
