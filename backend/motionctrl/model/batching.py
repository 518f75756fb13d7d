"""Merging the network calls of several requests, each on a thread of its own."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch


@dataclass(eq=False)
class Waiting:
    work: tuple[Callable[..., torch.Tensor], tuple[Hashable, ...]]
    rows: tuple[torch.Tensor, ...]
    answer: Future[torch.Tensor] = field(default_factory=Future)


class Batcher:
    """Whoever gets the device runs all like calls that have queued meanwhile, so nobody waits for company."""

    def __init__(self) -> None:
        self.device_lock = threading.Lock()
        self.waiting: list[Waiting] = []

    def run(
        self, function: Callable[..., torch.Tensor], rows: tuple[torch.Tensor, ...], *settings: Hashable
    ) -> torch.Tensor:
        """`function(*rows, *settings)`, for a function that treats each row by itself."""
        own = Waiting((function, settings), rows)
        self.waiting.append(own)
        with self.device_lock:
            if not own.answer.done():
                self._run_together([call for call in self.waiting.copy() if call.work == own.work])
        return own.answer.result()

    def _run_together(self, calls: list[Waiting]) -> None:
        function, settings = calls[0].work
        for call in calls:
            self.waiting.remove(call)
        try:
            merged = function(*map(torch.cat, zip(*(call.rows for call in calls), strict=True)), *settings)
        except Exception as error:
            for call in calls:
                call.answer.set_exception(error)
            return
        for call, share in zip(calls, merged.split([len(call.rows[0]) for call in calls]), strict=True):
            call.answer.set_result(share)
