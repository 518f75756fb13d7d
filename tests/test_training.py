import json
import re
import shutil
import tomllib
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from motionctrl import Describe, MotionCtrl
from motionctrl.cli import main
from motionctrl.data.actions import actions
from motionctrl.data.examples import choose_examples, training_wordings
from motionctrl.data.labels import Source, label
from motionctrl.data.marking import Marking, unmarked, written
from motionctrl.data.packing import pack_corpus
from motionctrl.data.phrasing import table
from motionctrl.data.rules import RULES
from motionctrl.data.synthesis import PACES, Synthesis
from motionctrl.evaluation.geometry import Geometry
from motionctrl.model.head import LEAPS
from motionctrl.model.language import LanguageModel
from motionctrl.model.sides import first_side
from motionctrl.model.stored import SHIPPED_WEIGHTS

CPU = torch.device("cpu")


def history(run, stage):
    with safe_open(run / f"{stage}.checkpoint", "pt") as file:
        return json.loads(file.metadata()["history"])


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert main(["train", "--corpus", str(corpus), "-o", str(folder), "--minutes", "0.02"]) == 0
    return folder


@pytest.fixture
def run(trained, tmp_path, counted_steps):
    """A run's folder that holds the shipped weights, and the corpus already packed."""
    shutil.copytree(SHIPPED_WEIGHTS, tmp_path / "run")
    for packed in trained.glob("*.set"):
        shutil.copy(packed, tmp_path / "run")
    return tmp_path / "run"


def test_a_run_trains_resumes_and_generates(corpus, trained):
    command = ["train", "--corpus", str(corpus), "-o", str(trained), "--minutes"]
    (first,) = history(trained, "tokenizer")
    assert np.isfinite(MotionCtrl(trained).generate("walks", seconds=1).positions).all()
    assert {file.stem for file in trained.glob("*.png")} == {"tokenizer", "planner", "language"}

    assert main([*command, str(first["seconds"] / 60 + 0.05), "tokenizer"]) == 0
    earlier, later = history(trained, "tokenizer")
    assert earlier == first and later["step"] > first["step"]
    optimizer_steps = {
        value.item()
        for key, value in load_file(trained / "tokenizer.checkpoint").items()
        if key.endswith("/step")
    }
    assert later["step"] in optimizer_steps


def test_a_run_starts_from_weights_in_its_folder(corpus, run):
    assert main(["train", "tokenizer", "--corpus", str(corpus), "-o", str(run), "--minutes", "0.005"]) == 0
    assert history(run, "tokenizer")[0]["val joint mm"] < 20


def test_a_run_whose_time_is_spent_is_left_as_it_is(run):
    command = ["train", "cutter", "-o", str(run), "--minutes"]
    assert main([*command, "0.015"]) == 0 and main([*command, "0.001"]) == 0
    assert [entry["step"] for entry in history(run, "cutter")] == [2]


def test_the_cutter_trains_without_a_corpus_and_no_other_stage_does(run, capsys):
    assert main(["train", "cutter", "-o", str(run), "--minutes", "0.005"]) == 0
    assert history(run, "cutter")[0]["val prompts wholly right"] > 0.6
    assert main(["train", "planner", "-o", str(run)]) == 1
    assert "--corpus" in capsys.readouterr().err


def test_marked_prompts_are_well_formed():
    assert unmarked("[bows] after <waving>") == ("bows after waving", [(0, 4, "["), (11, 17, "<")])
    for line in [*written("train"), *written("val"), *islice(Marking(), 1000)]:
        text, spans = unmarked(line)
        assert spans[0][2] == "[" and all(start < end for start, end, _ in spans), line
        assert not re.search(r"[][<>{}]|\w~", text), line


def test_a_pretrained_backbone_learns_through_adapters_and_is_served(corpus, run, tmp_path, capsys):
    backbone = tmp_path / "backbone"
    words = Tokenizer(models.WordLevel({"<end>": 0, "?": 1, "walks": 2}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>").save_pretrained(backbone)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=3, **sizes)).save_pretrained(backbone)
    (run / "language.safetensors").unlink()
    command = ["train", "language", "--corpus", str(corpus), "-o", str(run), "--rows=2", "--minutes=0.005"]

    assert main([*command, "--backbone", str(backbone)]) == 0
    stored = {
        key: value for key, value in load_file(run / "language.safetensors").items() if "backbone" in key
    }
    assert all("lora_" in key for key in stored) and all(value.any() for value in stored.values())
    engine = MotionCtrl(run)
    clip = engine.generate("walks", seconds=1)
    assert np.isfinite(clip.positions).all()
    assert set(engine.run(Describe(clip)).description.whole_body.split()) <= {"?", "walks"}

    capsys.readouterr()
    assert main(command) == 1
    assert "other settings" in capsys.readouterr().err
    assert main([*command, "--backbone", str(run)]) == 1
    assert "Cannot load the backbone" in capsys.readouterr().err


def test_words_keep_their_vectors_when_the_catalogue_changes(corpus, run):
    earlier = LanguageModel.load(run)
    words = earlier.settings.vocabulary
    earlier.settings = replace(earlier.settings, vocabulary=[*words[:2], *words[:2:-1], "retired"])
    earlier.save(run)
    earlier = LanguageModel.load(run)
    command = ["train", "language", "--corpus", str(corpus), "-o", str(run), "--rows=2"]
    assert main([*command, "--minutes=0.0001"]) == 0
    before, after = (
        model.backbone.embed_words(torch.tensor(model.speller.encode("walks forward")))
        for model in (earlier, LanguageModel.load(run))
    )
    assert torch.allclose(before, after, atol=0.02)


def test_each_round_packs_new_clips_beside_the_same_takes(corpus):
    one, two = (pack_corpus(corpus, "val", CPU, variations=3, rounds=rounds) for rounds in (1, 2))
    assert len(two.clips) == len(one.clips) + 3 and len(two.windows) == 2 * len(one.windows)
    assert torch.equal(two.bounds[two.altered], two.clips[-6:])
    assert not torch.equal(two.clips[-6:-3].diff(), two.clips[-3:].diff())


def test_the_shipped_heads_leaps_land_where_its_flow_goes(monkeypatch):
    engine = MotionCtrl(device="cpu")
    head = engine.networks.language.head
    monkeypatch.setattr(head, "sample", sample := Mock(wraps=head.sample))
    engine.generate("throws a punch, then dances")
    with torch.inference_mode():
        context = torch.cat([head.expect(*call.args[:2])[2] for call in sample.call_args_list])
        noise = torch.randn(len(context), head.write.out_features, generator=torch.Generator().manual_seed(0))
        leapt = followed = noise
        for number in range(LEAPS):
            leapt = head.leap(leapt, number, context)
            followed = head.follow(followed, torch.tensor(number / LEAPS), context, 8)
    assert (leapt - followed).std() < 0.4 * (noise - followed).std()


def test_rules_find_the_right_side_only_in_the_clip_that_shows_it(engine):
    clip = engine.generate("turns right")
    found = []
    for version in (clip, clip.mirrored()):
        label(source := Source("take", version))
        found.append("turn" in source.labels)
    assert found == [True, False]


def test_the_catalogue_is_sound():
    assert {*table("sightings"), *table("catalogue/roundabout")} <= set(actions())
    for action in actions().values():
        assert action.rule in RULES or action.rule in ("made", "seen")
        assert action.rule != "seen" or action.key in table("sightings")
        assert set(action.follows_on) <= set(actions())
        assert first_side(action.name) != "left"
        assert not set("()|$~") & set("".join(action.wordings(50)))


def test_no_held_out_prompt_is_a_training_wording():
    def words(text):
        return tuple(re.findall(r"\w+", text.replace("{side}", "right").lower()))

    kinds = [(action, pace) for action in actions().values() for pace in ("", *PACES)]
    trained = {words(text) for kind in kinds for text in training_wordings(*kind)}
    for name in ("dev", "test", "freeform"):
        tables = tomllib.loads(
            files("motionctrl.evaluation").joinpath(f"prompts_{name}.toml").read_text("utf-8")
        )
        for kind in ("actions", "sided", "manner", "parts", "games", "combinations"):
            assert not trained & {
                words(prompt) for prompts in tables.get(kind, {}).values() for prompt in prompts
            }


def test_a_gesture_is_also_made_on_a_seated_body_and_a_walk_is_not(engine):
    prompts = {"sit_down": "sits down on a chair", "arms_up": "raises both arms", "walk_forward": "walks"}
    clips = {key: engine.generate(prompt) for key, prompt in prompts.items()}
    takes = [Source(key, clip, labels={key: [(0, len(clip))]}) for key, clip in clips.items()]
    seated = [made for made in Synthesis(takes).run() if made.clip.pelvis[:, 1].max() < 0.8]
    assert {key for made in seated for key in made.labels} == {"arms_up"}
    for made in seated:
        body = Geometry(made.clip)
        assert made.led_in and (body.height("right_wrist") > body.height("head")).any()


def test_a_retimed_action_is_captioned_with_its_pace(engine):
    clip = engine.generate("raises both arms")
    take = Source("take", clip, labels={"arms_up": [(0, len(clip))]})
    sources = [made for made in Synthesis([take]).run() if made.pace]
    examples = choose_examples(sources)
    assert {source.pace for source in sources} == set(PACES)
    for example in examples:
        slow = sources[example.source].pace == "slowly"
        assert (example.window[1] > len(clip)) == slow
        assert any("slow" in text for text in example.texts) == slow
