"""The networks give what `transformers` gives, and their graphs what they give."""

import os
import shutil
import subprocess
import sys

import export_graphs
import pytest
import torch
from huggingface_hub.constants import HF_HUB_CACHE
from transformers import BertModel, LlamaConfig, LlamaModel

from motionctrl import MotionCtrl
from motionctrl.model.graph import Graph, weights_of
from motionctrl.model.language import POSITIONS, LanguageModel
from motionctrl.model.llama import ROTARY_BASE
from motionctrl.model.planner import Planner, PlannerSettings
from motionctrl.model.stored import SHIPPED_WEIGHTS
from motionctrl.model.text import SHALLOW_LAYERS, TextEncoder, encoder_folder

CAUSAL = torch.ones(1, POSITIONS, POSITIONS, dtype=torch.bool).tril()


@pytest.fixture(scope="module")
def language():
    return LanguageModel.load().requires_grad_(False)


@pytest.fixture(scope="module")
def inputs(language):
    return torch.randn(2, POSITIONS, language.backbone.width, generator=torch.Generator().manual_seed(0))


def test_the_small_llama_is_a_llama(language, inputs):
    settings = language.settings
    reference = LlamaModel(
        LlamaConfig(
            vocab_size=len(settings.vocabulary),
            hidden_size=settings.width,
            intermediate_size=settings.hidden,
            num_hidden_layers=settings.layers,
            num_attention_heads=settings.heads,
            rope_parameters={"rope_type": "default", "rope_theta": ROTARY_BASE},
        )
    )
    reference.load_state_dict(language.backbone.state_dict())
    expected = reference(inputs_embeds=inputs).last_hidden_state
    assert torch.allclose(language.backbone(inputs, CAUSAL), expected, atol=1e-3)


def test_rows_at_different_steps_read_on_as_they_would_alone(language, inputs):
    backbone, rows, starts = language.backbone, torch.arange(2), torch.tensor([3, POSITIONS - 1])
    memory = backbone.empty_memory(2, POSITIONS)
    backbone.read_on(inputs, torch.zeros_like(starts), memory)
    hidden = backbone.read_on(inputs[rows, starts, None], starts, memory)
    assert torch.allclose(hidden, backbone(inputs, CAUSAL)[rows, starts], atol=1e-3)


@pytest.mark.parametrize(("shallow", "depth"), [(False, -1), (True, SHALLOW_LAYERS)])
def test_the_text_encoder_reads_as_published(shallow, depth):
    encoder, texts = TextEncoder(torch.device("cpu")), ["bows", "Walks in, waves, and then sits down. 你好"]
    words, mask = encoder(texts, shallow)
    tokens = torch.tensor([text.ids for text in encoder.tokenizer.encode_batch(texts)])
    expected = BertModel.from_pretrained(encoder_folder())(tokens, mask, output_hidden_states=True)
    assert torch.allclose(words[mask], expected.hidden_states[depth][mask], atol=1e-4)


@pytest.mark.parametrize("rows", [1, 6])
@torch.no_grad()
def test_graphs_do_their_networks_arithmetic_with_any_weights(rows):
    """If this fails, run scripts/export_graphs.py."""
    torch.manual_seed(rows)
    for module, method, inputs in export_graphs.examples(rows, new=rows):
        for weight in weights_of(module).values():
            if weight.is_floating_point():
                weight *= 1 + 0.1 * torch.randn_like(weight)
        graph = Graph(module, method)
        torch.testing.assert_close(graph(*inputs), getattr(module, method)(*inputs), atol=1e-3, rtol=1e-3)


def test_a_network_of_other_sizes_runs_without_a_graph(tmp_path):
    shutil.copytree(SHIPPED_WEIGHTS, folder := tmp_path / "model")
    Planner(PlannerSettings(blocks=1)).save(folder)
    engine = MotionCtrl(folder, "cpu")
    assert isinstance(engine.networks.language.head.sample, Graph)
    assert len(engine.generate("walks", seconds=1)) == 20


def test_the_shipped_model_imports_no_transformers_and_starts_no_telemetry(tmp_path):
    """ONNX Runtime's would keep a device's id and its events in the home folder."""
    script = "import sys, motionctrl; motionctrl.MotionCtrl().warm_up(); print('transformers' in sys.modules)"
    own = {"HF_HUB_CACHE": HF_HUB_CACHE, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")} | own
    ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert ran.stdout.strip() == "False" and "onnxruntime" not in ran.stderr
    assert not list(tmp_path.rglob("*onnxruntime*"))
