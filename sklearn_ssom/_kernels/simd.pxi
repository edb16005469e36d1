# The kernels that are compiled once for each instruction set. baseline.pyi types them.

include "vectors.pxi"
include "lanes.pxi"
include "nearest.pxi"
include "neighbourhood.pxi"
include "hmm_recursions.pxi"
include "hmm_lanes.pxi"
include "hmm_exact.pxi"
include "hmm_viterbi.pxi"
include "gaussians.pxi"
include "sparse_product.pxi"
include "warping.pxi"
include "envelopes.pxi"
