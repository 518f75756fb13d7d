"""The networks that are written without `transformers` give what it gives."""

import subprocess
import sys

import pytest
import torch
from transformers import BertModel, LlamaConfig, LlamaModel

from motionctrl.model.language import POSITIONS, LanguageModel
from motionctrl.model.llama import ROTARY_BASE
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


def test_the_shipped_model_runs_without_importing_transformers():
    script = "import sys, motionctrl; motionctrl.MotionCtrl().warm_up(); print('transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
