"""Compile the Triton kernels for two generations of GPU, which needs no GPU.

The interpreter checks what a kernel computes, but accepts code that the compiler refuses or that does not fit.
"""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from invfeat.ops import fused

SHARED_MEMORY = {86: 99 * 1024, 90: 227 * 1024}  # for a block, on an RTX 3090 and on an H100


class Compiler:
    "Stands in for a kernel, and compiles it for the arguments that it is launched with."

    def __init__(self, kernel):
        self.kernel, self.binaries = kernel, []

    def __getitem__(self, grid):
        return self.launch

    def launch(self, *arguments, **options):
        given = list(zip(self.kernel.params, arguments, strict=True))
        constants = {p.name: True if p.name == "ON_GPU" else value for p, value in given if p.is_constexpr}
        types = {p.name: "constexpr" if p.is_constexpr else mangle_type(value) for p, value in given}
        aligned = {(p.num,): [["tt.divisibility", 16]] for p, value in given if torch.is_tensor(value)}
        for target, room in SHARED_MEMORY.items():
            source = ASTSource(self.kernel, types, constants, aligned)
            self.binaries.append(triton.compile(source, GPUTarget("cuda", target, 32), options))
            assert self.binaries[-1].metadata.shared <= room, (self.kernel, target, constants)


def launch_all():
    v, h, weight = torch.empty(100, 192), torch.empty(100, 1600), torch.empty(192, 1600)
    fused.affine(v, weight, h[0], True)
    fused.affine(h, weight.T, v[0])
    fused.update([weight, v[0], h[0]], v, h, v, h, (0.1, 0.1, 0.1, 0.1))
    for size, threshold, regions in (
        (8, None, torch.ones(4, 625, dtype=torch.bool)),
        (9, 0.5, torch.ones(4, 576, dtype=torch.bool)),
        (7, None, torch.ones(4, 676)),
        (9, 0.5, torch.ones(fused.MOST_WINDOWS, 576)),
    ):
        weight = torch.empty(3 * size**2, 1600)
        fused.pooled_responses(torch.empty(1, 3, 32, 32), weight, h[0], threshold, size, 1, 0.1, regions)


if __name__ == "__main__":
    for name in (names := ["_affine", "_update", "_cut", "_encode", "_encode_windows"]):
        setattr(fused, name, Compiler(getattr(fused, name)))
    launch_all()
    for name in names:
        assert getattr(fused, name).binaries, f"{name} was never launched"
        print("compiled", name)
