"""Signed messages, and the file through which clients find the backend. See docs/protocol.md."""

import hmac
import json
import os
import typing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgpack
from zmq.utils import z85

from .errors import BackendLost, MotionCtrlError
from .files import read_text, write_private
from .requests import Request
from .wire import from_wire

VERSION = 1
MAX_MESSAGE_BYTES = 2**27
MAX_ID_CHARACTERS = 64
LOOPBACK = "127.0.0.1"
REQUEST_TYPES: dict[str, type] = {kind.__name__.lower(): kind for kind in typing.get_args(Request)}


@dataclass(frozen=True)
class Message:
    kind: str
    id: str
    body: Any = None

    def frames(self, secret: str) -> list[bytes]:
        payload = msgpack.packb({"version": VERSION, "kind": self.kind, "id": self.id, "body": self.body})
        if len(payload) > MAX_MESSAGE_BYTES:
            raise MotionCtrlError(
                f"The message is over {MAX_MESSAGE_BYTES >> 20} MiB; work on a shorter clip."
            )
        return [_signature(secret, payload), payload]


def parse_message(frames: list[bytes], secret: str) -> Message:
    if len(frames) != 2:
        raise MotionCtrlError(f"A message has 2 frames, not {len(frames)}.")
    if not hmac.compare_digest(frames[0], _signature(secret, frames[1])):
        raise MotionCtrlError("The secret does not match the backend's; get its connection file again.")
    try:
        fields = msgpack.unpackb(frames[1])
        version, message = fields["version"], Message(fields["kind"], fields["id"], fields.get("body"))
    except (ValueError, TypeError, KeyError) as error:
        raise MotionCtrlError("The message is not a msgpack map with a version, a kind and an id.") from error
    if version != VERSION:
        raise MotionCtrlError("The client and the backend speak different protocol versions; update both.")
    if not (
        isinstance(message.kind, str) and isinstance(message.id, str) and len(message.id) <= MAX_ID_CHARACTERS
    ):
        raise MotionCtrlError(
            f"A message's kind and id are strings, the id of at most {MAX_ID_CHARACTERS} characters."
        )
    return message


def _signature(secret: str, payload: bytes) -> bytes:
    return hmac.digest(secret.encode(), payload, "sha256")


@dataclass(frozen=True)
class Connection:
    port: int
    secret: str
    host: str = LOOPBACK
    server_key: str = ""  # CURVE's public key; any other host needs one

    @property
    def address(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    def write(self, path: Path) -> None:
        write_private(path, json.dumps(asdict(self), indent=2))


def connection_path() -> Path:
    return Path(os.environ.get("MOTIONCTRL_CONNECTION") or Path.home() / ".motionctrl" / "connection.json")


def read_connection(path: Path) -> Connection:
    if not path.exists():
        raise BackendLost(f"The backend is not running: there is no {path}.")
    try:
        connection = from_wire(Connection, json.loads(read_text(path)))
        if not 0 < connection.port < 2**16:
            raise ValueError("no such port")
        if (connection.server_key or connection.host != LOOPBACK) and len(
            z85.decode(connection.server_key)
        ) != 32:
            raise ValueError("no key to encrypt with")
    except (MotionCtrlError, ValueError, KeyError) as error:
        raise MotionCtrlError(f"{path} is not a connection file as `motionctrl serve` writes it.") from error
    return connection
