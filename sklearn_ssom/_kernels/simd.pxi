# The kernels that are compiled once for each instruction set. baseline.pyi types them.

include "vectors.pxi"
include "nearest.pxi"
include "neighbourhood.pxi"
