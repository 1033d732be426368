"""Answers to sheet 4 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("04_spectral_gaps")


def kernel_and_root(flows):
    return flows / flows.sum(axis=1, keepdims=True), np.sqrt(flows.sum(axis=1) / flows.sum())


@wrong("symmetrize", "changes the eigenvalues")
def averages_with_the_transpose(flows):
    matrix, _ = kernel_and_root(flows)
    return (matrix + matrix.T) / 2


@wrong("symmetrize", "wrong sides")
def scales_the_wrong_way(flows):
    matrix, root = kernel_and_root(flows)
    return root * matrix / root[:, None]


@right("symmetrize")
def by_the_formula(flows):
    matrix, root = kernel_and_root(flows)
    return np.diag(root) @ matrix @ np.diag(1 / root)


@delegated("symmetrize")
def asks_a_kernel(flows):
    matrix, root = kernel_and_root(flows)
    return mt.mcmc.Kernel(matrix, stationary=root**2).symmetric()


@wrong("swap_kernel", "must sum to 1")
def forgets_the_rejections(model, temperature):
    matrix = solution.swap_kernel(model, temperature)
    return matrix - np.diag(matrix.diagonal())


@wrong("swap_kernel", "swapped")
def has_columns_that_sum_to_one(model, temperature):
    return solution.swap_kernel(model, temperature).T


@wrong("swap_kernel", "temperature seems to be ignored")
def forgets_the_temperature(model, temperature):
    return solution.swap_kernel(model, 1)


@right("swap_kernel")
def loops_over_states(model, temperature):
    states = mt.exact.distribution(model).states.tolist()
    matrix = np.zeros((len(states), len(states)))
    for number, x in enumerate(states):
        for i, j in model.edges:
            y = list(x)
            y[i], y[j] = y[j], y[i]
            accept = min(1, np.exp((model.energy(x) - model.energy(y)) / temperature))
            matrix[number, states.index(y)] += accept / len(model.edges)
        matrix[number, number] += 1 - matrix[number].sum()
    return matrix


def real_steps(second, law, start, epsilon):
    return np.log(2 * epsilon / np.sqrt(1 / law[start] - 1)) / np.log(second)


def second_in_size(matrix):
    return np.sort(np.abs(np.linalg.eigvals(matrix)))[-2]


@wrong("steps_needed", "near −1")
def orders_by_value(matrix, law, start, epsilon):
    second = abs(np.sort(np.linalg.eigvals(matrix).real)[-2])
    return max(0, np.ceil(real_steps(second, law, start, epsilon)))


@wrong("steps_needed", "eigvalsh is wrong on K")
def takes_k_for_symmetric(matrix, law, start, epsilon):
    second = min(np.sort(np.abs(np.linalg.eigvalsh(matrix)))[-2], 0.999999)
    return max(0, np.ceil(real_steps(second, law, start, epsilon)))


@wrong("steps_needed", "round up")
def rounds_down(matrix, law, start, epsilon):
    return max(0, int(real_steps(second_in_size(matrix), law, start, epsilon)))


@wrong("steps_needed", "0 or more")
def goes_negative(matrix, law, start, epsilon):
    return np.ceil(real_steps(second_in_size(matrix), law, start, epsilon))


@right("steps_needed")
def uses_the_general_solver(matrix, law, start, epsilon):
    return max(0, np.ceil(real_steps(second_in_size(matrix), law, start, epsilon)))


def slow_mode(matrix):
    values, vectors = np.linalg.eig(matrix)
    return vectors[:, values.real.argsort()[-2]].real


def best_level_set(matrix, law, values, thresholds, by_mass=True):
    def cost(side):
        return (law[:, None] * matrix)[side][:, ~side].sum() / (min(law @ side, law @ ~side) if by_mass else 1)

    side = min((values > threshold for threshold in thresholds if threshold < values.max()), key=cost)
    return side if law @ side < 0.5 else ~side


@wrong("bottleneck", "Try every cut")
def cuts_at_zero(matrix, law):
    return best_level_set(matrix, law, slow_mode(matrix), [0])


@wrong("bottleneck", "divide each one's flow")
def minimizes_the_flow(matrix, law):
    return best_level_set(matrix, law, slow_mode(matrix), slow_mode(matrix), by_mass=False)


@wrong("bottleneck", "divided by √P")
def sorts_by_the_eigenvector_of_q(matrix, law):
    vector = slow_mode(matrix) * np.sqrt(law)
    return best_level_set(matrix, law, vector, vector)


@wrong("bottleneck", "less probable side, which")
def returns_the_larger_side(matrix, law):
    return ~solution.bottleneck(matrix, law)


@right("bottleneck")
def thresholds_the_right_eigenvector(matrix, law):
    return best_level_set(matrix, law, slow_mode(matrix), slow_mode(matrix)).tolist()
