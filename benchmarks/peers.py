"""The other side of each comparison, at its best ordinary settings."""

import logging

import numpy as np
import torch
from learnergy.models.gaussian import GaussianRBM
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.neural_network import BernoulliRBM
from torch import nn
from torch.nn import functional

from invfeat.capsules.network import ACTIVATIONS, Layers

logging.disable(logging.INFO)  # or learnergy logs every epoch, to the screen and to a file


def sklearn_rbm(rows, units, epochs=1):
    "In float32, on data in the range that it expects."
    scaled = rows.sigmoid().numpy()
    return lambda: BernoulliRBM(units, learning_rate=0.01, batch_size=100, n_iter=epochs).fit(scaled)


class _Batches(torch.utils.data.Dataset):
    "Slices a whole batch on the device, sparing learnergy's loader a hundred lookups."

    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitems__(self, indices):
        return [(row, 0) for row in self.rows[indices[0] : indices[-1] + 1]]


def learnergy_rbm(rows, units, epochs=1):
    def train():
        rbm = GaussianRBM(
            rows.shape[1], units, learning_rate=0.001, decay=0.002, normalize=False, use_gpu=rows.is_cuda
        )
        rbm.fit(_Batches(rows), batch_size=100, epochs=epochs)

    return train


def as_sklearn(ours):
    rbm = BernoulliRBM()
    rbm.components_, rbm.intercept_hidden_ = np.ascontiguousarray(ours.components_), ours.intercept_hidden_
    return rbm


def sklearn_extraction(features):
    "`extract_patches_2d`, whitening, `BernoulliRBM.transform` and quadrant means, in float32, with the same weights."
    rbm, size = as_sklearn(features.dictionary_), features.patch_size
    mean, matrix = features.whitener_.mean.numpy(), features.whitener_.matrix.numpy()

    def extract(images):
        side = images.shape[1] - size + 1
        halves = slice(0, (side + 1) // 2), slice(side // 2, side)
        out = np.empty((len(images), 4 * len(rbm.components_)), np.float32)
        for row, image in zip(out, images):
            x = extract_patches_2d(image.astype(np.float32), (size, size)).reshape(side * side, -1)
            x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, ddof=1, keepdims=True) + 10)
            h = rbm.transform((x - mean) @ matrix).reshape(side, side, -1)
            row[:] = np.concatenate([h[down, across].mean((0, 1)) for down in halves for across in halves])
        return out

    return extract


def torch_extraction(features):
    "Unfold, one float16 matrix product with the whitening folded in, sigmoid and pooling."
    code, size = features.module_.code, features.patch_size
    weight, bias = code.weight.T.half().contiguous(), code.bias.half()

    def extract(images):
        out = images.new_empty((len(images), 4 * len(weight)), dtype=torch.float32)
        for rows, batch in zip(out.split(500), images.split(500)):
            x = batch.float().unfold(1, size, 1).unfold(2, size, 1).permute(0, 1, 2, 4, 5, 3).flatten(3)
            variance, mean = torch.var_mean(x, -1, keepdim=True)
            h = functional.linear(((x - mean) / (variance + 10).sqrt()).half(), weight, bias).sigmoid_()
            rows[:] = functional.adaptive_avg_pool2d(h.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1).flatten(1)
        return out

    return extract


def _linear(weight, bias):
    layer = nn.Linear(*weight.shape, bias=bias is not None, device=weight.device)
    layer.load_state_dict({"weight": weight.T} | ({} if bias is None else {"bias": bias}))
    return layer


class CapsuleLoop(nn.Module):
    "A `CapsuleNetwork` as a Python loop over each capsule's own `nn.Linear` modules."

    def __init__(self, network):
        super().__init__()
        weights, biases = Layers(*network.weights), Layers(*network.biases)
        self.sigma, self.pose_unit, self.summed = (
            ACTIVATIONS[network.activation],
            network.pose_unit,
            biases.output.ndim == 1,
        )
        self.sharpness = network.sharpness
        self.bias = nn.Parameter(biases.output.detach().clone()) if self.summed else None
        self.capsules = nn.ModuleList(
            nn.ModuleList(
                [
                    _linear(weights.recognition[:, c], biases.recognition[c]),
                    _linear(weights.head[c], biases.head[c]),
                    _linear(weights.generation[c], biases.generation[c]),
                    _linear(weights.output[c], None if self.summed else biases.output[c]),
                ]
            )
            for c in range(len(weights.head))
        )

    def forward(self, images):
        heads = torch.stack(
            [head(self.sigma(recognise(images))) for recognise, head, _, _ in self.capsules], 1
        )
        return heads[..., 0].sigmoid(), heads[..., 1:] * self.pose_unit

    def decode(self, presence, pose):
        total = 0
        for (_, _, generate, output), p, h in zip(
            self.capsules, presence.unbind(1), (pose * self.sharpness / self.pose_unit).unbind(1)
        ):
            g = self.sigma(generate(h))
            total = total + (output(p[:, None] * g) if self.summed else p[:, None] * output(g).sigmoid())
        return (total + self.bias).sigmoid() if self.summed else total

    def error(self, presence, pose, target):
        return functional.mse_loss(self.decode(presence, pose), target, reduction="sum")
