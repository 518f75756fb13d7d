import base64
import re

import numpy as np
import pytest

from motionctrl import load_clip
from motionctrl.cli import main
from motionctrl.core import rotations as rot
from motionctrl.core.reach import LIMBS, reach
from motionctrl.core.skeleton import JOINT
from motionctrl.evaluation import metrics, quality
from motionctrl.evaluation.findings import Outcome, share
from motionctrl.evaluation.library import Library
from motionctrl.evaluation.token_timing import decoding_rates


def test_the_report_sets_the_model_beside_its_rivals_worst_first(corpus, tmp_path):
    report, common = tmp_path / "report.html", ["--corpus", str(corpus)]
    assert main(["train", "evaluator", *common, "-o", str(tmp_path), "--minutes=0.02"]) == 0
    options = ["--evaluator", str(tmp_path), "--prompts=dev", "--takes=1", "-o", str(report)]
    assert main(["evaluate", "captions", "combinations", *common, *options]) == 0
    page = report.read_text(encoding="utf-8")
    for text in ("real motion", "reconstruction", "nearest caption", "R@3", "FID", "sits down &lt;b&gt;"):
        assert text in page
    assert "<b>" not in page
    shares = [int(share) for share in re.findall(r"(\d+)% of other captions", page)]
    verdicts = re.findall(r"model (failed|passed);", page)
    assert len(shares) == 4 and shares == sorted(shares, reverse=True)
    assert len(verdicts) == 6 and verdicts == sorted(verdicts)
    joints = np.frombuffer(base64.b64decode(re.search(r'data-joints="([^"]+)"', page)[1]), "<i2")
    assert 140 < joints.reshape(80, 22, 3)[:, JOINT["head"], 1].max() < 180


def test_the_library_finds_its_own_clips_by_words_and_by_motion(engine, corpus):
    library = Library(corpus, engine.networks.text)
    (found,) = library.search(["takes a seat"])
    assert found.pelvis[-1, 1] < 0.75
    known = load_clip(corpus / "motions" / "train_0.npz").mirrored().moved(rot.about_y(1.0))
    copied, new = library.distances([known, engine.generate("does a cartwheel")])
    assert copied < 0.005 < 0.1 < new


def test_frechet_distance_of_a_shifted_and_a_scaled_set():
    points = np.random.default_rng(0).normal(size=(500, 3))
    points -= points.mean(0)
    assert metrics.frechet_distance(points, points + 2) == pytest.approx(12)
    assert metrics.frechet_distance(points, 2 * points) == pytest.approx(np.trace(np.cov(points.T)))


def test_r_precision_is_one_for_a_perfect_match_and_chance_for_none():
    motions, texts = rot.normalize(np.random.default_rng(0).normal(size=(2, 2000, 8)))
    takes = np.arange(2000) // 2
    assert metrics.r_precision(metrics.nearer_shares(motions, motions, takes), 1) == 1
    assert metrics.r_precision(metrics.nearer_shares(motions, texts, takes), 3) == pytest.approx(
        3 / 32, abs=0.02
    )


def test_more_takes_of_the_same_prompts_do_not_narrow_an_interval(walk):
    outcomes = [Outcome("walk", f"prompt {number}", walk, number < 8) for number in range(10)]
    assert share(outcomes) == share(outcomes * 5) == "80.0% (49 to 94)"


def test_physical_faults_are_found_where_they_are(walk):
    assert not quality.floating(walk).any() and not quality.piercing(walk).any()
    assert quality.floating(walk.moved(rot.about_y(0.0), np.array([0, 0.2, 0]))).all()
    assert quality.piercing(reach(walk, {LIMBS["left_arm"]: walk.positions[:, JOINT["spine2"]]})).all()


def test_both_ways_of_decoding_are_timed(engine, monkeypatch):
    monkeypatch.setattr("motionctrl.evaluation.token_timing.STEPS", 2)
    rates = decoding_rates(engine.networks)
    assert list(rates) == ["a position a step", "a position a token"] and min(rates.values()) > 0
