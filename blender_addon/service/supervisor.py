"""Which backend to talk to, and the life of the processes that the add-on starts."""

import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import bpy

from ..core.errors import BackendLost, MotionCtrlError
from ..core.protocol import LOOPBACK, Connection, connection_path, read_connection
from ..library import model_options
from ..preferences import preferences
from . import environment
from .installing import Installation
from .jobs import Job, Step, backend_command

MAX_FAILURES, FAILURE_SECONDS = 3, 300  # after so many failures within this time, it is left stopped
START_SECONDS = 180  # a virus scanner can make the first start slow


@dataclass
class Supervisor:
    process: subprocess.Popen | None = None
    started_at: float = 0.0
    failures: list[float] = field(default_factory=list)
    problem: str = ""
    stopped: bool = False  # by the user or by failures; only a request or Start overrules this
    job: Job | None = None

    @cached_property
    def file(self) -> Path:
        """Each Blender has a backend of its own, so that quitting one disturbs no other."""
        return environment.home() / f"connection-{os.getpid()}.json"

    @property
    def log(self) -> Path:
        return self.file.with_name(f"backend-{os.getpid()}.log")

    @property
    def is_starting(self) -> bool:
        return self.process is not None and not self.file.exists()

    @property
    def installation(self) -> Installation | None:
        return self.job if isinstance(self.job, Installation) else None

    def is_ours(self, connection: Connection) -> bool:
        return self.process is not None and self.file.exists() and read_connection(self.file) == connection

    def connection_file(self, may_start: bool) -> Path | None:
        """A studio's backend, else ours, else one that was started by hand. None while ours is starting."""
        if chosen := preferences().access_file:
            path = Path(bpy.path.abspath(chosen))
            if read_connection(path).host != LOOPBACK and not bpy.app.online_access:
                raise MotionCtrlError(
                    "A backend on another machine needs Allow Online Access, in Preferences > System."
                )
            return path
        self.watch()
        if self.process is None:
            if not preferences().model and _is_listening(connection_path()):
                return connection_path()
            if self.installation:
                raise BackendLost("The backend is still being installed.")
            if not may_start:
                raise BackendLost(self.problem or "The backend is stopped.")
            self.start()
        return self.file if self.file.exists() else None

    def start(self) -> None:
        command = backend_command("serve", *model_options())
        self.stop()
        self.process = environment.launch(
            command, self.log, MOTIONCTRL_CONNECTION=self.file, HF_HUB_OFFLINE="1"
        )
        self.started_at, self.stopped = time.monotonic(), False

    def stop(self) -> None:
        if self.process:
            environment.end(self.process)
        self.process, self.stopped = None, True
        self.file.unlink(missing_ok=True)

    def watch(self) -> None:
        """Raises if our backend has died since the last look."""
        if self.process and self.process.poll() is not None:
            self.fail(environment.last_words(self.process, self.log))
        elif self.is_starting and time.monotonic() - self.started_at > START_SECONDS:
            self.fail("it took too long to start")

    def fail(self, cause: str) -> None:
        """Start another in its place, unless that keeps failing. Always raises."""
        self.stop()
        now = time.monotonic()
        self.failures = [*(then for then in self.failures if now - then < FAILURE_SECONDS), now]
        if len(self.failures) < MAX_FAILURES:
            self.start()
            raise BackendLost(f"The backend stopped ({cause}) and is starting again; try once more.")
        self.problem, self.failures = f"The backend keeps stopping: {cause}. Its log is {self.log}", []
        raise BackendLost(self.problem)

    def install(self, begin: Callable[[], Installation]) -> None:
        if not bpy.app.online_access:
            raise MotionCtrlError(
                "Installing downloads files; turn on Allow Online Access, in Preferences > System."
            )
        self.check_free()
        try:
            self.job = begin()
        except OSError as error:
            raise MotionCtrlError(f"Cannot install in {environment.home()}: {error.strerror}.") from error
        self.stop()

    def run(self, label: str, arguments: list[str | Path], finish: Callable[[list[str]], str]) -> None:
        """A `motionctrl` command with the chosen model, beside the backend."""
        self.check_free()
        steps = [Step(label, backend_command(*arguments, *model_options()))]
        self.job = Job(steps, self.log.with_stem(f"job-{os.getpid()}"), finish, HF_HUB_OFFLINE="1")

    def check_free(self) -> None:
        if self.job:
            raise MotionCtrlError(f"{self.job.progress()[1]} is still going on; wait for it, or cancel it.")

    def advance_job(self) -> str:
        """What was done, if it has just finished."""
        job, self.job = self.job, None
        assert job
        if not (done := job.poll()):
            self.job = job
            return ""
        job.log.unlink(missing_ok=True)
        if isinstance(job, Installation):
            self.problem, self.stopped = "", False
        return done

    def cancel_job(self) -> None:
        if self.job:
            self.job.cancel()
            self.job = None

    def shut_down(self) -> None:
        self.cancel_job()
        if self.process:
            self.stop()
            self.log.unlink(missing_ok=True)


def _is_listening(path: Path) -> bool:
    """A backend that was killed leaves its file behind."""
    try:
        connection = read_connection(path)
        socket.create_connection((connection.host, connection.port), timeout=0.05).close()
    except (MotionCtrlError, OSError):
        return False
    return True


supervisor = Supervisor()
