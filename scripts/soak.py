"""Many clients at once, with cancels, malformed messages and backend kills. Every request must end clearly."""

import argparse
import hmac
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import psutil
import zmq
from sandbox import running_backend

from motionctrl import Clip, Describe, Edit, Generate, MotionCtrlError, Split
from motionctrl.core.client import Call
from motionctrl.core.errors import BackendLost
from motionctrl.core.protocol import Message, parse_message, read_connection
from motionctrl.core.requests import Request

PROMPTS = ("walks", "waves", "jumps twice", "sits down", "плавает", "runs, then stops")
DEADLINE = 60  # s, after which a request counts as hung


def malformed(path: Path, chance: random.Random) -> str:
    connection, junk = read_connection(path), chance.randbytes(chance.randrange(2000))
    signed = [hmac.digest(connection.secret.encode(), junk, "sha256"), junk]
    unfit = Message("edit", "id", {"clip": junk}).frames(connection.secret)
    socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.DEALER)
    with socket:
        socket.linger = 0
        socket.connect(connection.address)
        socket.send_multipart(chance.choice([[junk], [junk, junk], signed, unfit]))
        if not socket.poll(4000):
            raise BackendLost
        refused = parse_message(socket.recv_multipart(), connection.secret).kind == "error"
    return "malformed, and refused" if refused else "WRONG: malformed, and accepted"


def one_request(path: Path, number: int, walk: Clip) -> str:
    chance = random.Random(number)
    prompt, kind = chance.choice(PROMPTS), chance.random()
    requests: list[Request] = [
        Generate(prompt, chance.uniform(1, 3), number),
        Edit(walk, prompt, ("left_arm",), 0.5, 1.5),
        Describe(walk),
        Split(prompt),
    ]
    try:
        if kind < 0.15:
            return malformed(path, chance)
        with Call(Generate(prompt, 300) if kind < 0.3 else chance.choice(requests), path) as call:
            began = time.monotonic()
            while call.result is None:
                call.poll(0.05)
                if kind < 0.3 and time.monotonic() - began > kind:
                    return "cancelled"
                if time.monotonic() - began > DEADLINE:
                    return "WRONG: hung"
        return "answered"
    except BackendLost:
        time.sleep(1)
        return "failed clearly: the backend was killed"
    except MotionCtrlError as error:
        return f"WRONG: {error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--batch", default="1", help="as for motionctrl serve")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(8) as clients:
        path = Path(scratch, "connection.json")
        outcomes: list[Future[str]] = []
        # Each backend is killed at that share of the run. The last one lives long, to show its memory.
        for share in (0.05, 0.15, 0.25, 1):
            with running_backend(path, "--batch", options.batch) as backend:
                if not outcomes:
                    with Call(Generate("walks", 2), path) as call:
                        walk = call.wait().clip
                    assert walk
                    outcomes = [clients.submit(one_request, path, n, walk) for n in range(options.requests)]
                for mark in [share] if share < 1 else (0.4, 0.55, 0.7, 0.85, 1):
                    outcomes[round(mark * options.requests) - 1].result()
                    print(
                        f"{mark:4.0%}: {psutil.Process(backend.pid).memory_info().rss / 1e6:.0f} MB",
                        flush=True,
                    )
                if share < 1:
                    backend.kill()
                else:
                    tally = Counter(outcome.result() for outcome in outcomes)
    print(*(f"{count:5} {outcome}" for outcome, count in tally.most_common()), sep="\n")
    raise SystemExit(any(outcome.startswith("WRONG") for outcome in tally))


if __name__ == "__main__":
    main()
