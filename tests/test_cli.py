import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from motionctrl import load_clip, save_clip
from motionctrl.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, walk):
    monkeypatch.chdir(tmp_path)
    save_clip(walk.resampled(30), "walk.npz")
    return tmp_path


def test_generate_writes_the_corpus_form(engine):
    assert main(["generate", "-o", "out.npz", "--seconds", "2", "jumps", "--seed", "4"]) == 0
    stored = np.load("out.npz")
    assert (stored["poses"].shape, stored["trans"].shape, stored["mocap_framerate"]) == (
        (40, 66),
        (40, 3),
        20,
    )
    assert np.allclose(
        load_clip("out.npz").positions, engine.generate("jumps", seconds=2, seed=4).positions, atol=1e-5
    )


def test_a_prompt_file_becomes_clips_that_sort_in_its_order(folder):
    (folder / "list.txt").write_bytes('\ufeffwaves\r\n\r\n  ../bows / "low"  \r\n\u8df3\r\n'.encode())
    assert main(["generate", "--prompts", "list.txt", "-o", "clips", "--frames", "10"]) == 0
    assert sorted(file.name for file in (folder / "clips").iterdir()) == [
        "001_waves.npz",
        "002_bows_low.npz",
        "003_跳.npz",
    ]


@pytest.mark.parametrize(
    ("command", "frames"),
    [
        ("reconstruct walk.npz", 100),
        ("edit walk.npz --part left_arm --from 1 --to 3 waves", 100),
        ("edit walk.npz --from 1 --to 3 --fps 30", 150),
        ("between walk.npz --keys 1,2.5,4", 100),
        ("between walk.npz --keys 4 --pose 6=walk.npz", 121),
        ("continue walk.npz --seconds 2", 140),
        ("join walk.npz walk.npz --seconds 1", 220),
        ("generate walks --loop --frames 32 --fps 30 --speed 1.2", 32),
        ("generate waves --idle walk.npz --seconds 3 --part left_arm=waves", 60),
    ],
)
def test_commands(command, frames):
    assert main([*command.split(), "-o", "out.npz"]) == 0
    assert len(load_clip("out.npz")) == frames


def test_a_list_of_steps_keeps_its_locked_clips(folder, walk):
    (folder / "scene.json").write_text(
        '[{"locked": "walk.npz"}, {"prompt": "bows", "seconds": 3, "seed": 2}]'
    )
    assert main(["generate", "--steps", "scene.json", "-o", "out.npz"]) == 0
    scene = load_clip("out.npz")
    assert len(scene) == 160 and np.allclose(scene.pelvis[:100], walk.pelvis, atol=0.01)


def test_points_are_in_the_files_own_axes():
    assert main(["generate", "walks", "--path", "1,-3", "-o", "out.npz"]) == 0
    assert np.allclose(np.load("out.npz")["trans"][-1, :2] + [0, -0.223], [1, -3], atol=0.05)


def test_describe(capsys):
    assert main(["describe", "walk.npz"]) == 0
    whole, _, lower, _ = capsys.readouterr().out.splitlines()
    assert whole.startswith("Whole body: walks") and lower == "Lower body: the legs walk forward"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "", "-o", "new.npz"], "empty"),
        (["generate", "walk " * 9000, "-o", "new.npz"], "limit"),
        (["generate", "walks", "--seconds", "-2", "-o", "new.npz"], "length"),
        (["generate", "walks", "--seconds", "9999", "-o", "new.npz"], "length"),
        (["generate", "walks", "-o", "walk.npz"], "already exists"),
        (["generate", "walks", "-o", "new.txt"], "suffix"),
        (["generate", "--prompts", "walk.npz", "-o", "new"], "UTF-8"),
        (["generate", "walks", "--weights", "nowhere", "-o", "new.npz"], "Cannot load"),
        (["reconstruct", "missing.npz", "-o", "new.npz"], "Cannot read"),
        (["edit", "walk.npz", "waves", "--part", "tail", "-o", "new.npz"], "Unknown part"),
        (["train", "--corpus", "nowhere", "-o", "new"], "not a corpus"),
        (["train", "--corpus", "nowhere", "-o", "new", "--four-bit"], "name one with --backbone"),
        (["evaluate", "--corpus", "nowhere"], "not a corpus"),
        (["evaluate", "--corpus", "nowhere", "-o", "walk.npz"], "already exists"),
        (["evaluate", "moods", "--corpus", "nowhere"], "Unknown suite"),
        (["bench", "--seconds", "0"], "between 1 and"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(folder, capsys, arguments, cause):
    before = (folder / "walk.npz").read_bytes()
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [file.read_bytes() for file in folder.iterdir()] == [before]


def test_the_program_ends_quietly_with_its_output_and_status(folder):
    command = [sys.executable, "-m", "motionctrl", "generate", "waves", "-o", "wave.npz"]
    made, refused = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert (made.returncode, made.stderr) == (0, "") and "wave.npz" in made.stdout
    assert refused.returncode == 1 and "wave.npz" in refused.stderr


def test_commands_compute_on_one_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    script = (
        "import threadpoolctl, torch; from motionctrl.cli import main; main(['describe', 'walk.npz']);"
        "print({torch.get_num_threads(), *(pool['num_threads'] for pool in threadpoolctl.threadpool_info())})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "{1}"


def test_a_built_wheel_generates_outside_the_checkout(folder, request):
    root, source = request.config.rootpath, folder / "source"
    for name in ("backend", "rigs"):
        shutil.copytree(root / name, source / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, source)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-qq", "--no-deps", source], check=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    script = (
        "import motionctrl, motionctrl.core.rigs as rigs;"
        "print(rigs.__file__, len(motionctrl.MotionCtrl().generate('walks', seconds=1)))"
    )
    where, frames = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout.rsplit(maxsplit=1)
    assert where.startswith(str(folder)) and frames == "20"
