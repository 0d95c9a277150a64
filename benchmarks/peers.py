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
    "scikit-learn's RBM with our weights."
    rbm = BernoulliRBM()
    rbm.components_ = np.ascontiguousarray(ours.components_)
    rbm.intercept_hidden_ = ours.intercept_hidden_
    return rbm


def sklearn_extraction(features):
    "`extract_patches_2d`, whitening, `BernoulliRBM.transform` and quadrant means, in float32, with the same weights."
    rbm = as_sklearn(features.dictionary_)
    size = features.patch_size
    mean = features.whitener_.mean.numpy()
    whitening = features.whitener_.matrix.numpy()

    def extract(images):
        side = images.shape[1] - size + 1
        halves = slice(0, (side + 1) // 2), slice(side // 2, side)
        out = np.empty((len(images), 4 * len(rbm.components_)), np.float32)
        for row, image in zip(out, images):
            x = extract_patches_2d(image.astype(np.float32), (size, size)).reshape(side * side, -1)
            x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, ddof=1, keepdims=True) + 10)
            h = rbm.transform((x - mean) @ whitening).reshape(side, side, -1)
            row[:] = np.concatenate([h[down, across].mean((0, 1)) for down in halves for across in halves])
        return out

    return extract


def torchgeo_extraction(features):
    "`RCF` with the same filters. It does less, since it normalises no patch. Two images at a time suit it best."
    from torchgeo.models import RCF

    code = features.module_.code
    size = features.patch_size
    network = RCF(3, 2 * len(code.bias), size)
    network.weights.copy_(code.weight.T.unflatten(1, (size, size, 3)).permute(0, 3, 1, 2))
    network.biases.copy_(code.bias)

    @torch.no_grad()
    def extract(images):
        pictures = torch.tensor(images).permute(0, 3, 1, 2) / 255
        return torch.cat([network(some) for some in pictures.split(2)])

    return extract


def torch_extraction(features):
    "Unfold, one float16 matrix product with the whitening folded in, the encoder, and pooling as a product."
    module = features.module_
    size = features.patch_size
    weight = module.code.weight.T.half().contiguous()
    bias = module.code.bias.half()
    noise = features.whitener_.noise
    alpha = features.threshold

    def extract(images):
        shares = torch.kron(*module.layout.shares(images[:1].permute(0, 3, 1, 2).float())).half()
        out = images.new_empty((len(images), module.width), dtype=torch.float32)
        for rows, batch in zip(out.split(500), images.split(500)):
            x = batch.float().unfold(1, size, 1).unfold(2, size, 1)
            x = x.permute(0, 1, 2, 4, 5, 3).flatten(3).flatten(1, 2)  # (n, positions, a patch's values)
            variance, mean = torch.var_mean(x, -1, keepdim=True)
            x = ((x - mean) / (variance + noise).sqrt()).half()
            x = functional.pad(x, (0, -x.shape[2] % 8))  # or the product misses the fastest kernels
            z = functional.linear(x, functional.pad(weight, (0, -weight.shape[1] % 8)), bias)
            if features.encoder == "sigmoid":
                codes = [z.sigmoid_()]
            else:
                codes = [(z - alpha).relu_(), (-alpha - z).relu_()]
            pooled = torch.cat([shares.expand(len(x), -1, -1) @ code for code in codes], 2)
            rows[:] = pooled.flatten(1).float() ** module.power
        return out

    return extract


def _linear(weight, bias):
    layer = nn.Linear(*weight.shape, bias=bias is not None, device=weight.device)
    with torch.no_grad():
        layer.weight.copy_(weight.T)
        if bias is not None:
            layer.bias.copy_(bias)
    return layer


class _Capsule(nn.Module):
    "A copy of capsule `c`'s four layers."

    def __init__(self, weights, biases, c, summed):
        super().__init__()
        self.recognition = _linear(weights.recognition[:, c], biases.recognition[c])
        self.head = _linear(weights.head[c], biases.head[c])
        self.generation = _linear(weights.generation[c], biases.generation[c])
        self.output = _linear(weights.output[c], None if summed else biases.output[c])


class CapsuleLoop(nn.Module):
    "A `CapsuleNetwork` as a Python loop over each capsule's own `nn.Linear` modules."

    def __init__(self, network):
        super().__init__()
        weights = Layers(*network.weights)
        biases = Layers(*network.biases)
        self.sigma = ACTIVATIONS[network.activation]
        self.pose_unit = network.pose_unit
        self.sharpness = network.sharpness
        self.summed = biases.output.ndim == 1
        self.bias = nn.Parameter(biases.output.detach().clone()) if self.summed else None
        self.capsules = nn.ModuleList(
            _Capsule(weights, biases, c, self.summed) for c in range(network.n_capsules)
        )

    def forward(self, images):
        each = [capsule.head(self.sigma(capsule.recognition(images))) for capsule in self.capsules]
        heads = torch.stack(each, 1)
        return heads[..., 0].sigmoid(), heads[..., 1:] * self.pose_unit

    def decode(self, presence, pose):
        pose = pose * self.sharpness / self.pose_unit
        total = 0
        for capsule, p, h in zip(self.capsules, presence.unbind(1), pose.unbind(1)):
            g = self.sigma(capsule.generation(h))
            if self.summed:
                total = total + capsule.output(p[:, None] * g)
            else:
                total = total + p[:, None] * capsule.output(g).sigmoid()
        return (total + self.bias).sigmoid() if self.summed else total

    def error(self, presence, pose, target):
        return functional.mse_loss(self.decode(presence, pose), target, reduction="sum")
