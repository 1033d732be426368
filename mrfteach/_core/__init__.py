"""What the kernels of several topics share."""
