"""Compile the Triton kernels for two generations of GPU, which needs no GPU.

The interpreter checks what a kernel computes, but accepts code that the compiler refuses or that does not fit.
"""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from invfeat.ops import fused, fused_step

SHARED_MEMORY = {86: 99 * 1024, 90: 227 * 1024}  # for a block, on an RTX 3090 and on an H100
KERNELS = [
    (fused_step, "affine_kernel"),
    (fused_step, "update_kernel"),
    (fused, "cut_kernel"),
    (fused, "regions_kernel"),
    (fused, "windows_kernel"),
]


class Compiler:
    "Stands in for a kernel, and compiles it for the arguments that it is launched with."

    def __init__(self, kernel):
        self.kernel = kernel
        self.launched = False

    def __getitem__(self, grid):
        return self.launch

    def launch(self, **arguments):
        if "ON_GPU" in arguments:
            arguments["ON_GPU"] = True
        types = {}
        constants = {}
        aligned = {}
        for parameter in self.kernel.params:
            value = arguments.pop(parameter.name)
            if parameter.is_constexpr:
                types[parameter.name] = "constexpr"
                constants[parameter.name] = value
            else:
                types[parameter.name] = mangle_type(value)
            if torch.is_tensor(value):
                aligned[(parameter.num,)] = [["tt.divisibility", 16]]
        assert arguments.keys() <= {"num_warps", "num_stages"}, arguments.keys()

        for capability, room in SHARED_MEMORY.items():
            source = ASTSource(self.kernel, types, constants, aligned)
            binary = triton.compile(source, GPUTarget("cuda", capability, 32), options=arguments)
            assert binary.metadata.shared <= room, (self.kernel, capability, constants)
        self.launched = True


def launch_step():
    v = torch.empty(100, 192)
    h = torch.empty(100, 1600)
    weight = torch.empty(192, 1600)
    visible_bias = torch.empty(192)
    hidden_bias = torch.empty(1600)
    fused_step.affine(v, weight, hidden_bias, sigmoid=True)
    fused_step.affine(h, weight.T, visible_bias)
    fused_step.update([weight, visible_bias, hidden_bias], v, h, v, h, rule=(0.1, 0.1, 0.1, 0.1))


def launch_extraction():
    images = torch.empty(1, 3, 32, 32)
    bias = torch.empty(1600)
    for size, threshold, regions in (
        (8, None, torch.ones(4, 625, dtype=torch.bool)),
        (9, 0.5, torch.ones(4, 576, dtype=torch.bool)),
        (7, None, torch.ones(4, 676)),
        (9, 0.5, torch.ones(fused.MOST_WINDOWS, 576)),
    ):
        weight = torch.empty(3 * size**2, 1600)
        fused.pooled_responses(images, weight, bias, threshold, size, stride=1, noise=0.1, regions=regions)


if __name__ == "__main__":
    for module, name in KERNELS:
        setattr(module, name, Compiler(getattr(module, name)))
    launch_step()
    launch_extraction()
    for module, name in KERNELS:
        assert getattr(module, name).launched, f"{name} was never launched"
        print("compiled", name)
