"""Models hold data, check it and compute energies. They have no algorithms."""
