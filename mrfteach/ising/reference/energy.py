"""The energy and the magnetization of a configuration."""

from ..lattice import Lattice, Spins


def totals(lattice: Lattice, spins: Spins) -> tuple[float, float]:
    """E = −Σ_(i,j) J_ij·s_i·s_j − Σ_i h_i·s_i and M = Σ_i s_i."""
    agreement = sum(J * spins[i] * spins[j] for i, j, J in lattice.bonds.values())
    return float(-agreement - lattice.h @ spins), float(spins.sum())
