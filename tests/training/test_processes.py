"""Runs that need processes of their own."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch

from brainlike.networks.checkpoints import read_checkpoint

# Each process keeps the weights that it ended with, since only the first writes the checkpoint.
SCRIPT = """
import json, os, sys, torch
from brainlike.networks.training import loop, runs

finish = loop.Run._finish
def keeping(run):
    weights = {name: dict(module.named_parameters()) for name, module in run.job.modules.items()}
    torch.save([run.devices.count, weights], f"{run.settings['job']}{run.devices.rank}.pt")
    finish(run)
loop.Run._finish = keeping
for job, options in json.loads(sys.argv[2]).items():
    runs.train(job, sys.argv[1], "out", **options)
"""


def run(launcher, pictures, jobs):
    folder = pictures.parent
    (folder / "script.py").write_text(SCRIPT)
    command = [sys.executable, *launcher, "script.py", str(pictures), json.dumps(jobs)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_two_processes_under_torchrun_train_one_model(device, pictures, tiny, tmp_path):
    if device == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("needs two CUDA devices")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (pictures / "val/blue/1.png").write_bytes(b"")  # It falls to the second process.
    jobs = {job: tiny[job] | {"device": device, "batch_size": 5} for job in ("classify", "inpaint")}
    launcher = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    run(launcher.split(), pictures, jobs)
    for job, name in {"classify": "resnet4", "inpaint": "inpainter"}.items():
        (count, first), (other, second) = (
            torch.load(tmp_path / f"{job}{rank}.pt", "cpu", weights_only=True) for rank in (0, 1)
        )
        stored = read_checkpoint(tmp_path / f"out/{name}-seed0.safetensors")
        assert count == other == stored.record["processes"] == 2
        torch.testing.assert_close(first, second, rtol=0, atol=0)
        torch.testing.assert_close(dict(stored.module.named_parameters()), second["network"], rtol=0, atol=0)
        assert stored.record["curves"][-1]["validation_images"] == 5 and len(stored.record["unreadable"]) == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("precision", ["auto", "float16"])
def test_cuda_learns_in_mixed_precision(precision, pictures, tiny, tmp_path):
    options = {"device": "cuda", "precision": precision, "epochs": 12, "rate_step": 9, "workers": 1}
    run([], pictures, {job: tiny[job] | options for job in ("classify", "inpaint")})
    classifier, painter = (
        read_checkpoint(tmp_path / f"out/{name}-seed0.safetensors").record
        for name in ("resnet4", "inpainter")
    )
    assert classifier["device"] == "cuda" and classifier["precision"] != "float32"
    assert classifier["curves"][-1]["validation_accuracy"] == 1
    assert painter["curves"][-1]["training_error"] < painter["curves"][0]["training_error"]
