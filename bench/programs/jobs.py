"""Ordinary GPU jobs that know nothing of uclmem. Prints each job's name, seconds and result, separated by tabs."""

import hashlib
import io
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

# Of any of the frameworks, which need not be installed for a type check.
Array = Any

RANDOM = np.random.default_rng(1)
MIB = 1 << 20


def digest(arrays: Iterable[Array]) -> str:
    result = hashlib.sha1()
    for array in arrays:
        result.update(np.ascontiguousarray(array).data)
    return result.hexdigest()


def measure(
    name: str, job: Callable[[], Iterable[Array]], describe: Callable[[Iterable[Array]], str] = digest, rounds: int = 6
) -> None:
    """Gives the median of the rounds after the first, if there are any."""
    seconds = []
    for _ in range(rounds):
        result: Iterable[Array] = []
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    print(name, statistics.median(seconds[1:] or seconds), describe(result), sep="\t", flush=True)


def finished(tensors: Iterable[Array]) -> Iterable[Array]:
    import torch

    torch.cuda.synchronize()
    return tensors


def sums(tensors: Iterable[Array]) -> str:
    import torch

    return digest(each.flatten().view(torch.int32).sum().cpu() for each in tensors)


def torch_jobs() -> None:
    import torch
    import torchvision

    torch.manual_seed(1)
    torch.zeros(1, device="cuda")
    measure(
        "PyTorch: a first pinned tensor of 1 GB",
        lambda: [torch.empty(10**9, dtype=torch.uint8, pin_memory=True)],
        sums,
        1,
    )
    weights = [torch.rand(mib * MIB // 4, device="cuda").cpu().clone() for mib in [8, 32] * 50]
    measure("PyTorch: .cuda() on 2 GB of weights", lambda: finished([each.cuda() for each in weights]), sums, 4)
    weights = [each.cuda() for each in weights]
    measure("PyTorch: .cpu() on the same", lambda: [each.cpu() for each in weights], sums, 3)

    with torch.device("cuda"):
        resnet = torchvision.models.resnet50().half().eval().requires_grad_(False).to(memory_format=torch.channels_last)
    images = RANDOM.random((256, 3, 224, 224), np.float32)
    measure(
        "PyTorch: ResNet-50 in f16 on 256 NumPy images", lambda: [resnet(torch.from_numpy(images).cuda().half()).cpu()]
    )
    matrix = torch.rand(4096, 4096, device="cuda")
    measure("PyTorch: matrix products alone", lambda: finished([matrix @ matrix for _ in range(10)]), sums)
    measure("PyTorch: training with workers, pinned memory and a graph", training(), rounds=3)


def checkpoint_jobs() -> None:
    """In a heap that other jobs have used, a save takes one of two times a quarter apart, even without uclmem."""
    import safetensors.torch
    import torch
    import torchvision

    torch.manual_seed(1)
    with torch.device("cuda"):
        transformer = torchvision.models.vit_b_16()

    def save_and_load() -> Iterable[Array]:
        torch.save(transformer.state_dict(), file := io.BytesIO())
        file.seek(0)
        return finished(torch.load(file).values())

    measure("PyTorch: torch.save and torch.load of ViT-B", save_and_load, sums, 3)
    with tempfile.NamedTemporaryFile() as file:
        safetensors.torch.save_file(transformer.state_dict(), file.name)
        measure(
            "safetensors: loading ViT-B",
            lambda: finished(safetensors.torch.load_file(file.name, "cuda").values()),
            sums,
        )


def training() -> Callable[[], list[float]]:
    import torch

    data = torch.utils.data.TensorDataset(torch.rand(8192, 4096), torch.rand(8192, 1))
    loader = torch.utils.data.DataLoader(data, batch_size=256, num_workers=4, pin_memory=True)
    model = torch.nn.Sequential(torch.nn.Linear(4096, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1)).cuda()
    model = torch.cuda.make_graphed_callables(model, (torch.rand(256, 4096, device="cuda"),))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    def step(inputs: Array, targets: Array) -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs.cuda(non_blocking=True)), targets.cuda(non_blocking=True))
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return lambda: [step(*batch) for batch in loader]


def cupy_jobs() -> None:
    import cupy
    import cupyx.scipy.sparse.linalg
    import scipy.sparse

    field = RANDOM.random((8192, 8192), np.float32)
    measure(
        "CuPy: FFT of 8192² floats, there and back",
        lambda: [cupy.fft.irfft2(cupy.fft.rfft2(cupy.asarray(field))).get()],
        rounds=4,
    )
    frames = RANDOM.integers(0, 256, (16, 1080, 1920, 3), np.uint8)
    adjust = cupy.ElementwiseKernel("uint8 x", "uint8 y", "y = 255 * powf(x / 255.f, 0.8f)")
    measure("CuPy: gamma of 16 video frames", lambda: [adjust(cupy.asarray(frame)).get() for frame in frames])
    matrix = scipy.sparse.diags([-1.0, 4.0, -1.0], [-2000, 0, 2000], (4 * MIB, 4 * MIB), "csr")
    vector = RANDOM.random(4 * MIB)

    def solve() -> Iterable[Array]:
        solution, _ = cupyx.scipy.sparse.linalg.cg(cupyx.scipy.sparse.csr_matrix(matrix), cupy.asarray(vector))
        return [solution.get()]

    # The library's sums need not be repeatable to the last bit.
    measure("CuPy: solving SciPy's sparse system of 4M unknowns", solve, lambda each: f"{np.sum(list(each)):.8g}", 4)


def jax_jobs() -> None:
    import jax

    field, job = RANDOM.random((8192, 4096), np.float32), jax.jit(lambda x: 2 * x + 1)
    measure("JAX: upload, compute and download 128 MiB", lambda: [np.asarray(job(jax.device_put(field)))])


if __name__ == "__main__":
    {"torch": torch_jobs, "checkpoint": checkpoint_jobs, "cupy": cupy_jobs, "jax": jax_jobs}[sys.argv[1]]()
