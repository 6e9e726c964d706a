"""Fills a strided PyTorch tensor in place, through DLPack.

Usage: python3 torch_fill.py PATH/TO/libuclmem.so
"""

import ctypes
import sys

import torch

MAX_RANK = 8
PATTERN_LINEAR = 2


class View(ctypes.Structure):
    """ucl_view."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_uint32),
        ("rank", ctypes.c_uint32),
        ("extents", ctypes.c_int64 * MAX_RANK),
        ("strides", ctypes.c_int64 * MAX_RANK),
    )


class Fill(ctypes.Structure):
    """ucl_fill."""

    _fields_ = (
        ("pattern", ctypes.c_uint32),
        ("value_type", ctypes.c_uint32),
        ("value", ctypes.c_void_p),
        ("step", ctypes.c_void_p),
        ("axes", ctypes.c_uint32 * 2),
        ("weights", ctypes.c_int64 * MAX_RANK),
        ("low", ctypes.c_double),
        ("high", ctypes.c_double),
        ("mean", ctypes.c_double),
        ("deviation", ctypes.c_double),
        ("seed", ctypes.c_uint64),
    )


def fill_in_place(library: ctypes.CDLL, tensor: torch.Tensor, fill: Fill) -> None:
    """Fills the tensor in the order of PyTorch's current stream."""
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    get_pointer.restype = ctypes.c_void_p
    # The capsule holds a DLManagedTensor, which starts with its DLTensor.
    dl_tensor = ctypes.c_void_p(get_pointer(ctypes.py_object(capsule), b"dltensor"))
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream if tensor.is_cuda else None)
    view = View()
    status = library.ucl_view_from_dlpack(ctypes.byref(view), dl_tensor)
    if status or library.ucl_view_fill_async(ctypes.byref(view), ctypes.byref(fill), stream):
        raise RuntimeError(library.ucl_last_error().decode())


def main() -> None:
    """Fills every other row of a transposed matrix, and checks all of it against PyTorch's own arithmetic."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    library = ctypes.CDLL(sys.argv[1])
    library.ucl_last_error.restype = ctypes.c_char_p
    device = "cuda" if torch.cuda.is_available() else "cpu"

    matrix = torch.full((4, 6), -1.0, dtype=torch.bfloat16, device=device)
    expected = matrix.clone()
    fill_in_place(library, matrix.T[::2], Fill(pattern=PATTERN_LINEAR, weights=(10, 1)))
    expected.T[::2] = 10 * torch.arange(3, device=device)[:, None] + torch.arange(4, device=device)
    print(matrix)
    if not torch.equal(matrix, expected):
        sys.exit("the result is wrong")


if __name__ == "__main__":
    main()
