"""Prints the CPU seconds of one PyTorch training step of the flow in BenchmarkTrainingStep/paper."""

import time

import torch
from torch import nn

HALF_DIMENSION = 242
HIDDEN_DIMENSION = 256
COUPLING_COUNT = 6
BATCH_SIZE = 256
STEP_COUNT = 50


def build_coupling_network() -> nn.Module:
    return nn.Sequential(
        nn.Linear(HALF_DIMENSION, HIDDEN_DIMENSION),
        nn.LeakyReLU(),
        nn.BatchNorm1d(HIDDEN_DIMENSION),
        nn.Dropout(0.3),
        nn.Linear(HIDDEN_DIMENSION, HALF_DIMENSION),
    )


def main() -> None:
    torch.set_num_threads(1)
    scale_networks = nn.ModuleList(build_coupling_network() for _ in range(COUPLING_COUNT))
    shift_networks = nn.ModuleList(build_coupling_network() for _ in range(COUPLING_COUNT))
    optimizer = torch.optim.AdamW([*scale_networks.parameters(), *shift_networks.parameters()], lr=1e-4, fused=True)

    def run_training_step() -> None:
        conditioning_half = torch.randn(BATCH_SIZE, HALF_DIMENSION)
        transformed_half = torch.randn(BATCH_SIZE, HALF_DIMENSION)
        log_determinant = torch.zeros(BATCH_SIZE)
        for scale_network, shift_network in zip(scale_networks, shift_networks, strict=True):
            log_scale = scale_network(conditioning_half).tanh()
            transformed_half = transformed_half * log_scale.exp() + shift_network(conditioning_half)
            log_determinant = log_determinant + log_scale.sum(1)
            conditioning_half, transformed_half = transformed_half, conditioning_half
        optimizer.zero_grad()
        ((conditioning_half.square() + transformed_half.square()).sum(1) / 2 - log_determinant).mean().backward()
        optimizer.step()

    run_training_step()
    cpu_start = time.process_time()
    for _ in range(STEP_COUNT):
        run_training_step()
    print((time.process_time() - cpu_start) / STEP_COUNT)


if __name__ == "__main__":
    main()
