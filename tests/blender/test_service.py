"""The add-on's own backend. Its environment is the tests' own, linked in: a real install downloads 400 MB."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sandbox import BACKEND_PYTHON, ROOT
from test_panels import drawn


def tick_until(addon, done):
    deadline = time.monotonic() + 180
    while not done():
        assert time.monotonic() < deadline
        time.sleep(min(addon.tasks.tick(), 0.05))


def test_the_backend_is_started_restarted_and_stopped(addon, bpy, supervisor, start, tick_until_done):
    addon.tasks.tick()
    assert supervisor.process is None and "Starting" in drawn(addon, bpy)
    tick_until(addon, lambda: addon.tasks.state.device)
    assert "Backend ready" in drawn(addon, bpy)

    start(seconds=900)
    tick_until(addon, lambda: addon.tasks.state.running.progress)
    supervisor.process.kill()
    assert "starting again" in tick_until_done().message and not bpy.data.actions
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1)

    process = supervisor.process
    bpy.ops.motionctrl.stop_backend()
    addon.tasks.state.probed_at = 0
    addon.tasks.tick()
    assert process.poll() is not None and supervisor.process is None and not supervisor.file.exists()
    assert "motionctrl.start_backend" in drawn(addon, bpy)


def test_a_backend_that_hangs_is_replaced(addon, bpy, supervisor, monkeypatch):
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
    monkeypatch.setattr(addon.core.client, "PATIENCE", 0.5)
    (hung := supervisor.process).send_signal(signal.SIGSTOP)
    with pytest.raises(RuntimeError, match="no longer answered"):
        bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
    assert hung.poll() is not None and supervisor.process.poll() is None


def test_a_backend_that_cannot_start_says_why_and_is_left_stopped(addon, bpy, service, supervisor):
    (service.environment.home() / "python-tests").unlink()
    (python := service.environment.python_in(service.environment.home() / "python-tests")).parent.mkdir(
        parents=True
    )
    python.write_text("#!/bin/sh\necho ImportError: no torch; exit 1")
    python.chmod(0o755)
    drawn(addon, bpy)
    tick_until(addon, lambda: supervisor.problem)
    assert "no torch" in drawn(addon, bpy) and supervisor.process is None


def test_installing_asks_first_and_can_be_cancelled_and_retried(addon, bpy, service, monkeypatch):
    shown = drawn(addon, bpy)
    assert (
        "GB" in shown
        and "extensions.userpref_allow_online" in shown
        and "motionctrl.install_backend" in shown
    )
    for operator, cause in (
        (bpy.ops.motionctrl.install_backend, "Online Access"),
        (bpy.ops.motionctrl.start_backend, "press Install"),
    ):
        with pytest.raises(RuntimeError, match=cause):
            operator()

    bpy.context.preferences.system.use_online_access, installing = True, service.installing
    real_steps, supervisor = installing.steps_for, service.supervisor.supervisor
    slow = installing.Step(
        "Fetching",
        [sys.executable, "-c", "print('Progress 45000000 of 90000000'); import time; time.sleep(60)"],
        90,
    )
    monkeypatch.setattr(installing, "steps_for", lambda *_: [slow])
    supervisor.install(installing.install_backend)
    tick_until(addon, lambda: supervisor.installation.progress() == (0.5, "Fetching: 45 MB"))
    process = supervisor.installation.process
    bpy.ops.motionctrl.cancel_job()
    assert process.poll() is not None

    monkeypatch.setattr(installing, "steps_for", real_steps)
    with pytest.raises(RuntimeError, match=r"Fetching uv failed.*No matching.*Install again"):
        bpy.ops.motionctrl.install_backend()
    assert service.environment.installed() is None

    monkeypatch.setattr(installing, "steps_for", lambda *arguments: real_steps(*arguments)[:4])
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PATH", str(Path(BACKEND_PYTHON).resolve().parent), prepend=os.pathsep)
    bpy.ops.motionctrl.install_backend()
    assert list(service.environment.home().glob("python-*")) == [service.environment.installed()]
    said = subprocess.check_output([service.environment.python(), "-m", "pip", "--version"], text=True)
    assert f"(python {(ROOT / '.python-version').read_text().strip()})" in said


@pytest.mark.parametrize(
    ("platform", "gpu", "index"),
    [
        ("darwin", None, ""),
        ("linux", None, "cpu"),
        ("win32", (8.6, 581), "cu132"),
        ("linux", (6.1, 581), "cu126"),
        ("linux", (8.6, 550), "cu126"),
        ("linux", (8.6, 470), "cpu"),
        ("win32", (12.0, 572), ""),
    ],
)
def test_the_torch_build_suits_the_card_and_its_driver(addon, platform, gpu, index):
    assert addon.service.installing.build_for(platform, gpu).index == index


def test_a_studios_backend_is_used_when_one_is_chosen(addon, bpy, service, connection, tmp_path):
    preferences = addon.preferences.preferences()
    try:
        preferences.access_file = str(connection)
        bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
        addon.core.protocol.Connection(1, "secret", "localhost", "a" * 40).write(tmp_path / "access.json")
        preferences.access_file = str(tmp_path / "access.json")
        with pytest.raises(RuntimeError, match="Online Access"):
            bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
    finally:
        preferences.access_file = ""
    assert len(bpy.data.actions) == 1 and service.supervisor.supervisor.process is None
