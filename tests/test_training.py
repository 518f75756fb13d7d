import json
import re
import shutil
import tomllib
from importlib.resources import files

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.torch import load_file

from motionctrl import MotionCtrl, save_clip
from motionctrl.cli import main
from motionctrl.data.actions import actions
from motionctrl.data.examples import training_wordings
from motionctrl.data.labels import Source, label
from motionctrl.data.rules import RULES
from motionctrl.model.sides import first_side
from motionctrl.model.stored import SHIPPED_WEIGHTS

PROMPTS = ("walks forward", "stands still", "sits down", "raises the left hand")


@pytest.fixture(scope="module")
def corpus(engine, tmp_path_factory):
    """A tiny corpus of the shipped model's own clips."""
    folder = tmp_path_factory.mktemp("corpus")
    rows, captions = ["clip\tsplit\ttitle"], []
    for split in ("train", "val"):
        for number, prompt in enumerate(PROMPTS):
            name = f"{split}_{number}"
            save_clip(engine.generate(prompt, seconds=4, seed=len(rows)), folder / "motions" / f"{name}.npz")
            rows.append(f"{name}\t{split}\t{prompt}")
            captions += [
                json.dumps({"clip": name, "start": 0, "end": 4, "kind": kind, "text": prompt})
                for kind in ("human", "model")
            ]
    (folder / "clips.tsv").write_text("\n".join(rows))
    (folder / "captions.jsonl").write_text("\n".join(captions))
    return folder


def history(run, stage):
    with safe_open(run / f"{stage}.checkpoint", "pt") as file:
        return json.loads(file.metadata()["history"])


def test_a_run_trains_resumes_and_generates(corpus, tmp_path):
    command = ["train", "--corpus", str(corpus), "-o", str(tmp_path), "--minutes"]
    assert main([*command, "0.02"]) == 0
    (first,) = history(tmp_path, "tokenizer")
    assert np.isfinite(MotionCtrl(tmp_path).generate("walks", seconds=1).positions).all()
    assert {file.stem for file in tmp_path.glob("*.png")} == {"tokenizer", "planner", "language"}

    assert main([*command, str(first["seconds"] / 60 + 0.05), "tokenizer"]) == 0
    earlier, later = history(tmp_path, "tokenizer")
    assert earlier == first and later["step"] > first["step"]
    optimizer_steps = {
        value.item()
        for key, value in load_file(tmp_path / "tokenizer.checkpoint").items()
        if key.endswith("/step")
    }
    assert later["step"] in optimizer_steps


def test_a_run_starts_from_weights_in_its_folder(corpus, tmp_path):
    shutil.copytree(SHIPPED_WEIGHTS, tmp_path, dirs_exist_ok=True)
    assert (
        main(["train", "tokenizer", "--corpus", str(corpus), "-o", str(tmp_path), "--minutes", "0.005"]) == 0
    )
    assert history(tmp_path, "tokenizer")[0]["val joint mm"] < 20


def test_rules_find_the_right_side_only_in_the_clip_that_shows_it(engine):
    clip = engine.generate("turns right")
    found = []
    for version in (clip, clip.mirrored()):
        label(source := Source("take", version))
        found.append("turn" in source.labels)
    assert found == [True, False]


def test_the_catalogue_is_sound():
    for action in actions().values():
        assert action.rule in RULES or action.rule == "made"
        assert set(action.follows_on) <= set(actions())
        assert first_side(action.name) != "left"
        assert not set("()|$~") & set("".join(action.wordings(50)))


@pytest.mark.parametrize("name", ["dev", "test"])
def test_no_held_out_prompt_is_a_training_wording(name):
    def words(text):
        return tuple(re.findall(r"\w+", text.replace("{side}", "right").lower()))

    trained = {words(text) for action in actions().values() for text in training_wordings(action)}
    tables = tomllib.loads(files("motionctrl.evaluation").joinpath(f"prompts_{name}.toml").read_text("utf-8"))
    for table in ("actions", "sided", "manner", "parts"):
        assert not trained & {words(prompt) for prompts in tables[table].values() for prompt in prompts}
