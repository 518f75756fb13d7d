import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from motionctrl import MotionCtrlError, load_clip, save_clip
from motionctrl.core.files import replacing

GOOD = {"poses": np.zeros((10, 66)), "trans": np.zeros((10, 3)), "mocap_framerate": 30}


@pytest.mark.parametrize("columns", [66, 72, 156, 165])
@pytest.mark.parametrize("fps", [20, 29.97, 120])
def test_amass_round_trips(tmp_path, random_clip, columns, fps):
    clip = random_clip(fps=fps)
    save_clip(clip, tmp_path / "clip.npz", columns=columns)
    back = load_clip(tmp_path / "clip.npz")
    assert np.load(tmp_path / "clip.npz")["poses"].shape == (len(clip), columns)
    assert back.fps == fps
    assert np.allclose(back.positions, clip.positions, atol=1e-5)


def test_amass_is_z_up_with_the_pelvis_at_trans_plus_its_rest_position(tmp_path):
    poses = np.zeros((1, 165), np.float16)
    poses[0, 0] = np.pi / 2
    np.savez(
        tmp_path / "x.npz",
        poses=poses,
        trans=[[1, 2.223, 0.972]],
        mocap_frame_rate=[60],
        gender=np.array(None),
    )
    clip = load_clip(tmp_path / "x.npz")
    assert np.allclose(clip.pelvis, [[1, 1, -2]])
    assert np.allclose(clip.rotations[0, 0], [1, 0, 0, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"poses": None}, "no poses"),
        ({"mocap_framerate": None}, "no mocap_framerate"),
        ({"mocap_framerate": 0}, "frame rate"),
        ({"poses": np.zeros((10, 263))}, "shape"),
        ({"trans": np.zeros((9, 3))}, "trans"),
        ({"poses": np.full((10, 66), np.nan)}, "NaN"),
        ({"poses": np.zeros((0, 66)), "trans": np.zeros((0, 3))}, "no frames"),
        ({"poses": np.array([{}], dtype=object)}, "pickle"),
    ],
)
def test_a_foreign_file_is_refused_with_its_cause(tmp_path, change, cause):
    np.savez(
        tmp_path / "x.npz", **{key: value for key, value in (GOOD | change).items() if value is not None}
    )
    with pytest.raises(MotionCtrlError, match=cause):
        load_clip(tmp_path / "x.npz")


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_cut_off_file_is_refused(tmp_path, kept):
    np.savez_compressed(path := tmp_path / "x.npz", **GOOD)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(MotionCtrlError, match="cut off"):
        load_clip(path)


def test_a_file_is_overwritten_only_when_asked(tmp_path, random_clip):
    (path := tmp_path / "clip.npz").write_text("mine")
    with pytest.raises(MotionCtrlError, match="already exists"):
        save_clip(random_clip(), path)
    assert path.read_text() == "mine"
    save_clip(random_clip(), path, overwrite=True)
    assert len(load_clip(path)) == 30


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path):
    (path := tmp_path / "clip.bvh").write_text("mine")
    with pytest.raises(MotionCtrlError, match="No space"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_previews_show_every_frame(tmp_path, walk):
    save_clip(walk[:10], tmp_path / "a b.gif")
    save_clip(walk[:10], tmp_path / "a b.MP4")
    gif = Image.open(tmp_path / "a b.gif")
    first = np.array(gif.convert("RGB"))
    gif.seek(9)
    assert (gif.n_frames, gif.info["duration"]) == (10, 50)
    assert (np.array(gif.convert("RGB")) != first).any()
    assert imageio_ffmpeg.count_frames_and_secs(str(tmp_path / "a b.MP4"))[0] == 10


def test_resampling_keeps_time_and_shared_frames(random_clip):
    clip = random_clip(frames=40)
    faster = clip.resampled(60)
    assert faster.seconds == clip.seconds
    assert np.allclose(faster.positions[::3], clip.positions)
