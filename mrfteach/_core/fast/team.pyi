"""Only other kernels use this module, through team.pxd."""
