"""Merging the network calls of several requests, each on a thread of its own."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch

from motionctrl.model.replaying import Tensors


@dataclass(eq=False)
class Waiting:
    work: tuple[Callable[..., Tensors], tuple[Hashable, ...], list[torch.Size]]
    rows: Tensors
    answer: Future[Tensors] = field(default_factory=Future)


class Batcher:
    """Whoever gets the device runs all like calls that have queued meanwhile, so nobody waits for company."""

    def __init__(self) -> None:
        self.device_lock = threading.Lock()
        self.waiting: list[Waiting] = []

    def run(self, function: Callable[..., Tensors], rows: Tensors, *settings: Hashable) -> Tensors:
        """`function(rows, *settings)`, for a function that treats each row by itself."""
        own = Waiting((function, settings, [tensor.shape[1:] for tensor in rows]), rows)
        self.waiting.append(own)
        with self.device_lock:
            if not own.answer.done():
                self._run_together([call for call in self.waiting.copy() if call.work == own.work])
        return own.answer.result()

    def _run_together(self, calls: list[Waiting]) -> None:
        function, settings, _ = calls[0].work
        for call in calls:
            self.waiting.remove(call)
        try:
            rows = tuple(map(torch.cat, zip(*(call.rows for call in calls), strict=True)))
            merged = function(rows, *settings)
        except Exception as error:
            for call in calls:
                call.answer.set_exception(error)
            return
        sizes = [len(call.rows[0]) for call in calls]
        for call, *shares in zip(calls, *(output.split(sizes) for output in merged), strict=True):
            call.answer.set_result(tuple(shares))
