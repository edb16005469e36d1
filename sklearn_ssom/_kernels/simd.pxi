# The kernels that are compiled once for each instruction set. baseline.pyi types them.

include "vectors.pxi"
include "lanes.pxi"
include "warping.pxi"
include "envelopes.pxi"
