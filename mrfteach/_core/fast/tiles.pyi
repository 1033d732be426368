"""Only other kernels use this module, through tiles.pxd."""
