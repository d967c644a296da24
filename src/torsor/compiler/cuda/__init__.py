"""Procedures and kernels on an NVIDIA GPU, a world or a row to each thread. It needs only the driver.

`driver` calls that, and `arrays` exchanges its memory with other libraries (`dlpack`). `code` compiles parts to PTX
(`ptx`) and links them. `image` lays a graph of `Memory`s out for the device, and `resident` keeps it there and launches
entries on it. `elementwise` has the small kernels that copy and convert, and `functions` runs a `Kernel` on device
arrays.
"""
