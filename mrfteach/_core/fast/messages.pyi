# Nothing here is called from Python: other kernels cimport messages.pxd.
