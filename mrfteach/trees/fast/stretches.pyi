"""Only other kernels use this module, through stretches.pxd."""
