"""The frozen text encoder."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer
from torch.nn.functional import normalize
from tqdm import tqdm

from motionctrl.core.errors import MotionCtrlError
from motionctrl.model.bert import Bert
from motionctrl.model.device import autocast

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "tokenizer.json", "model.safetensors"]
TEXT_WIDTH = 384
MAX_TOKENS = 128
TEXT_BATCH = 256
SHALLOW_LAYERS = 2  # these show a sentence's grammar as well as five do, and are a third of the network


def encoder_folder() -> Path:
    """The encoder in the Hugging Face cache. Only its first use goes online."""
    try:
        paths = [try_to_load_from_cache(ENCODER, name) or hf_hub_download(ENCODER, name) for name in FILES]
    except OSError as error:
        raise MotionCtrlError(
            f"Cannot download {ENCODER} (90 MB, needed once): check the connection."
        ) from error
    return Path(str(paths[0])).parent


class TextEncoder:
    def __init__(self, device: torch.device) -> None:
        folder = encoder_folder()
        self.device = device
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.enable_padding()
        with torch.random.fork_rng([]):  # its layers draw weights, which must not shift a seeded run
            self.network = Bert(folder).to(device)

    @torch.no_grad()
    def __call__(self, texts: list[str], shallow: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
        """(texts, tokens, 384) word vectors, and the (texts, tokens) mask of those that are not padding."""
        encoded = self.tokenizer.encode_batch(texts)
        ids = torch.tensor([text.ids for text in encoded], device=self.device)
        mask = torch.tensor([text.attention_mask for text in encoded], device=self.device).bool()
        return self.network(ids, mask, SHALLOW_LAYERS if shallow else None), mask

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Each token's first and end characters."""
        return self.tokenizer.encode(text).offsets

    def words_of(self, texts: list[str], shallow: bool = False) -> list[torch.Tensor]:
        """Each of many texts' (tokens, 384) word vectors, in half precision on the CPU."""
        order = torch.tensor([len(text) for text in texts]).argsort()
        words: list[torch.Tensor] = []
        for batch in tqdm(order.split(TEXT_BATCH), desc="reading captions"):
            with autocast(self.device):
                vectors, mask = self([texts[index] for index in batch], shallow)
            words += vectors[mask].half().cpu().split(mask.sum(1).tolist())
        return [words[index] for index in order.argsort().tolist()]


def sentence_vectors(words: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
    """The mean word vector, scaled so that its numbers are of size 1."""
    return normalize((words if mask is None else words * mask[..., None]).sum(-2), dim=-1) * TEXT_WIDTH**0.5
