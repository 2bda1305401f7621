"""Maps loop kernels onto coarse-grained reconfigurable arrays, and proves each mapping by running it."""
