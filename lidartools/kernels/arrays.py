"""Array types for kernels. Each annotation carries the Numba type that it compiles to."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

#: Rows that start with x, y, z. "real" is float32 or float64, after the kernel's first argument.
Records = Annotated[NDArray[Any], "real[:, ::1]"]
Bool = Annotated[NDArray[np.bool_], "b1[::1]"]
U8 = Annotated[NDArray[np.uint8], "u1[::1]"]
U16 = Annotated[NDArray[np.uint16], "u2[::1]"]
U32 = Annotated[NDArray[np.uint32], "u4[::1]"]
I32 = Annotated[NDArray[np.int32], "i4[::1]"]
I64 = Annotated[NDArray[np.int64], "i8[::1]"]
F32 = Annotated[NDArray[np.float32], "f4[::1]"]
F64 = Annotated[NDArray[np.float64], "f8[::1]"]
I32x2 = Annotated[NDArray[np.int32], "i4[:, ::1]"]
I64x2 = Annotated[NDArray[np.int64], "i8[:, ::1]"]
F32x2 = Annotated[NDArray[np.float32], "f4[:, ::1]"]
F64x2 = Annotated[NDArray[np.float64], "f8[:, ::1]"]
#: One value for each point, at any stride: intensity is often the fourth column of a record.
StridedF32 = Annotated[NDArray[np.float32], "f4[:]"]


def records(xyz: NDArray[Any]) -> Records:
    """Contiguous rows that start with x, y, z: the scan itself, if `xyz` is cut from one."""
    scan = xyz.base
    if (
        isinstance(scan, np.ndarray)
        and (scan.ndim, scan.dtype, scan.strides) == (2, xyz.dtype, xyz.strides)
        and len(scan) == len(xyz)
        and scan.flags.c_contiguous
        and np.may_share_memory(scan[:1, :1], xyz[:1, :1])
    ):
        return scan
    return np.ascontiguousarray(xyz)
