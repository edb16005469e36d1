include "hierarchy.pxi"
