"""Body and part captions from a vision-language model, which is shown a few frames of a clip."""

from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import Description

QUESTIONS = {
    "whole_body": "What is the person doing?",
    "upper_body": "What is the person doing with their arms?",
    "lower_body": "What is the person doing with their legs?",
}
MAX_TOKENS = 32


class Looker:
    def __init__(self, name: str, device: torch.device) -> None:
        try:
            self.processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
            self.model: Any = AutoModelForImageTextToText.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32, device_map=device
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise MotionCtrlError(f"Cannot load {name} as a vision-language model: {cause}") from error

    def described(self, sheet: Image.Image, description: Description) -> Description:
        """`description`, with the model's own words for the body and its halves."""
        answers: dict[str, Any] = {level: self._ask(sheet, question) for level, question in QUESTIONS.items()}
        return replace(description, **{level: words for level, words in answers.items() if words})

    def _ask(self, sheet: Image.Image, question: str) -> str:
        text = f"These are frames of one video, in order. {question} Answer in one short sentence."
        chat = [
            {"role": "user", "content": [{"type": "image", "image": sheet}, {"type": "text", "text": text}]}
        ]
        inputs = self.processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(self.model.device)
        tokens = self.model.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        answer = self.processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return " ".join(answer.split()).partition(". ")[0].rstrip(".").lower()
