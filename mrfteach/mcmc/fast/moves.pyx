"""The energies of a block's moves. It is fast because each term is added to a row at once, with no index arrays."""

import numpy as np

from libc.stdint cimport int32_t

from mrfteach._runtime.fast.machine cimport check_signals


cdef void _add_term(
    const double[:, :] table, const int32_t[:] own, const int32_t[:] other, bint other_in_block, double[:, ::1] energies
) noexcept nogil:
    # `own` has a label for each choice; `other` has one for each choice too, or else for each state.
    cdef Py_ssize_t s, c
    for s in range(energies.shape[0]):
        for c in range(energies.shape[1]):
            energies[s, c] += table[own[c], other[c if other_in_block else s]]


def block_energies(model, states, nodes, choices):
    result = np.zeros((len(states), len(choices)))
    cdef double[:, ::1] energies = result
    cdef const double[:, :] table
    cdef const int32_t[:] own, other
    cdef bint other_in_block
    columns = {i: column for column, i in enumerate(nodes.tolist())}
    for i, column in columns.items():
        own = choices[:, column]
        unary = np.broadcast_to(model.node_costs[i, :, None], (model.n_labels, model.n_labels))
        for j, costs in [(i, unary), *model.bonds(i)]:
            other_in_block = j in columns
            if other_in_block and j < i:
                continue
            table = costs
            other = choices[:, columns[j]] if other_in_block else states[:, j]
            with nogil:
                _add_term(table, own, other, other_in_block, energies)
                check_signals()
    return result
