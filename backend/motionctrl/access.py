"""The keys of a backend that other machines may use. They outlive it, so clients need them only once."""

import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

import zmq

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import write_private
from motionctrl.core.protocol import Connection, read_connection

EVERY_INTERFACE = "0.0.0.0"


@dataclass(frozen=True)
class Access:
    connection: Connection
    interface: str
    private_key: bytes


def open_access(address: str, path: Path) -> Access:
    """Write the access file `path` for HOST:PORT, with the keys that it had. The private key lies beside it."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise MotionCtrlError(
            f"--listen takes HOST:PORT, as in {EVERY_INTERFACE}:7410, not {address[:60]!r}."
        )
    try:
        interface = socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise MotionCtrlError(f"Cannot listen on {host[:60]}: no such host.") from error
    key_file = path.with_suffix(".key")
    if path.exists() and key_file.exists():
        secret, private_key = read_connection(path).secret, key_file.read_bytes()
    else:
        secret, private_key = secrets.token_hex(32), zmq.curve_keypair()[1]
        write_private(key_file, private_key.decode())
    name = socket.gethostname() if host == EVERY_INTERFACE else host
    connection = Connection(int(port), secret, name, zmq.curve_public(private_key).decode())
    connection.write(path)
    return Access(connection, interface, private_key)
