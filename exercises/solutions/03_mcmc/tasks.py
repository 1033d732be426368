"""Answers to sheet 3."""

import numpy as np


def net_flows(matrix, weights):
    flows = (weights / weights.sum())[:, None] * matrix
    return flows - flows.T


def batch_means_time(draws, batches):
    kept = draws[len(draws) % batches :].reshape(batches, -1)
    return kept.shape[1] * kept.mean(axis=1).var(ddof=1) / kept.var(ddof=1)


def graph_walk_step(state, neighbors, energies, temperature, rng):
    proposed = neighbors[state][rng.integers(len(neighbors[state]))]
    # q(x, y) = 1/len(neighbors[x]), so the way back over the way there is this ratio. T divides the energies alone.
    log_ratio = np.log(len(neighbors[state]) / len(neighbors[proposed]))
    log_ratio += (energies[state] - energies[proposed]) / temperature
    return proposed if rng.random() < np.exp(min(log_ratio, 0)) else state


def sample_from_the_past(update, n_states, rng):
    # ends[x] is where the chain that is in x at time −t will be at time 0. It holds all that the later numbers did, so
    # going back one more step needs one new number and no replay.
    ends = list(range(n_states))
    while len(set(ends)) > 1:
        u = rng.random()
        ends = [ends[update(x, u)] for x in range(n_states)]
    return ends[0]
