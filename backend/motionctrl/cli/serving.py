"""The command that runs the backend."""

import argparse
import signal

from motionctrl.cli.common import AddParser, add_command, load_engine, loading_for_good
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.protocol import connection_path

GPU_BATCH, MAX_BATCH = 8, 64


def add_commands(add_parser: AddParser) -> None:
    parser = add_command(add_parser, "serve", serve)
    parser.add_argument("--listen", metavar="HOST:PORT", help="serve other machines too, encrypted")
    parser.add_argument(
        "--batch", type=int, help=f"requests that share network calls (default: {GPU_BATCH} on CUDA, else 1)"
    )


def serve(options: argparse.Namespace) -> None:
    """Run the backend that the Blender add-on talks to."""
    if options.batch is not None and not 1 <= options.batch <= MAX_BATCH:
        raise MotionCtrlError(f"--batch must be between 1 and {MAX_BATCH}, not {options.batch}.")
    with loading_for_good():
        from motionctrl.access import open_access
        from motionctrl.server import Server, check_not_running

    path, access_file = connection_path(), connection_path().with_name("access.json")
    check_not_running(path)
    access = None if options.listen is None else open_access(options.listen, access_file)
    engine = load_engine(options)
    engine.warm_up()
    server = Server(engine, path, options.batch or (GPU_BATCH if engine.device.type == "cuda" else 1), access)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: server.stopping.set())
    ready = f"MotionCtrl is ready on {server.connection.address} ({engine.device.type})"
    server.serve(lambda: print(f"{ready}; clients need {access_file}" if access else ready, flush=True))
