"""What CUDA graphs need is checked on any machine; the graphs themselves only where there is a GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from motionctrl import MotionCtrl
from motionctrl.data.packing import pack_corpus
from motionctrl.model.prq import Tokenizer
from motionctrl.model.replaying import Replayer
from motionctrl.training.language import LanguageStage
from motionctrl.training.loop import Run
from motionctrl.training.planner import PlannerStage
from motionctrl.training.stepping import Stepper

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CPU = torch.device("cpu")


class NoWaiting(TorchDispatchMode):
    """Fails on operations that would read a value back from a GPU, or copy one to it."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.overloadpacket.__name__
        assert name not in ("_local_scalar_dense", "nonzero", "lift_fresh")
        assert name != "index" or all(index is None or index.dtype != torch.bool for index in arguments[1])
        return operation(*arguments, **(options or {}))


def stages(corpus, folder, device):
    data, run = pack_corpus(corpus, "val", device, variations=8).to(device), Run(folder, 1, device, rows=4)
    made = PlannerStage(data, data, run), LanguageStage(data, data, Tokenizer.load().to(device), run)
    return [stage.to(device) for stage in made]


def test_stages_that_replay_never_wait_for_the_device(corpus, tmp_path):
    for stage in stages(corpus, tmp_path, CPU):
        with NoWaiting():
            losses = stage(0.0)
        assert stage.replays and all(loss.isfinite() for loss in losses.values())


@needs_cuda
def test_a_replay_takes_new_inputs_and_keeps_earlier_results():
    def scaled(values, factor):
        return (values * factor,)

    replayer, asked = Replayer(), [(2, 1, 3), (2, 5, 3), (3, 1, 3), (2, 1, 4)]
    results = [replayer.run(scaled, (torch.full((n,), v, device="cuda"),), f)[0] for n, v, f in asked]
    assert [result.tolist() for result in results] == [[3, 3], [15, 15], [3, 3, 3], [4, 4]]


@needs_cuda
def test_graphs_make_the_clips_that_plain_calls_do_from_any_thread():
    replaying, plain = MotionCtrl(device="cuda"), MotionCtrl(device="cuda")
    plain.networks.call.replayer = None
    prompts = ["walks, then sits down", "jogs", "waves", "dances"]
    with ThreadPoolExecutor() as pool:
        clips = list(pool.map(lambda prompt: replaying.generate(prompt, seconds=8), prompts))
    for prompt, clip in zip(prompts, clips, strict=True):
        assert np.allclose(clip.positions, plain.generate(prompt, seconds=8).positions, atol=1e-3)


@needs_cuda
def test_a_replayed_step_learns_at_the_rate_that_it_is_given(corpus, tmp_path):
    for stage in stages(corpus, tmp_path, device := torch.device("cuda")):
        stepper = Stepper(stage, 0.0, device, replays=True)
        losses = [sum(stepper.step(1e-3, 0).values()) for _ in range(200)]
        assert np.mean(losses[-20:]) < 0.8 * np.mean(losses[:5])
        before = torch.nn.utils.parameters_to_vector(stage.parameters()).clone()
        stepper.step(0.0, 0)
        assert torch.equal(before, torch.nn.utils.parameters_to_vector(stage.parameters()))
