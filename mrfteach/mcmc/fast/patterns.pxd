# The diagonals of random-site Gibbs along one row of states, and the cache that keeps them. lanczos.pyx explains why.

from libc.float cimport DBL_MAX

from mrfteach._core.fast.elementary cimport vector_exp


cdef enum:
    MOST_SLOTS = 64
    MOST_SITES = 32


cdef struct Site:
    Py_ssize_t labels, stride
    Py_ssize_t slots, cache  # how many patterns are kept (a power of two), and where in a thread's cache
    Py_ssize_t key_stride[MOST_SITES]  # what a label of this site adds to the key of each site's pattern
    const double* near  # [label, column]: the energy from the site's own cost and its inner neighbors
    const double* far[MOST_SITES]  # [label, label of that outer site], or NULL if it is no neighbor


cdef struct Cursor:
    # A thread's place in the list of rows, and its scratch.
    Site* sites
    Py_ssize_t outer, columns, width  # the outer sites; the states in a row, and that rounded up to whole vectors
    Py_ssize_t label[MOST_SITES]
    Py_ssize_t key[MOST_SITES]
    Py_ssize_t* tags
    double* cache
    double* weights
    double* sums
    const double** factors
    const double** sources


cdef inline void set_label(Cursor* at, Py_ssize_t j, Py_ssize_t label) noexcept nogil:
    cdef Py_ssize_t i, change = label - at.label[j]
    at.label[j] = label
    for i in range(MOST_SITES):
        at.key[i] += change * at.sites[j].key_stride[i]


cdef inline void next_row(Cursor* at) noexcept nogil:
    cdef Py_ssize_t j
    for j in reversed(range(at.outer)):
        if at.label[j] + 1 < at.sites[j].labels:
            set_label(at, j, at.label[j] + 1)
            return
        set_label(at, j, 0)


cdef inline void root_weights(Cursor* at, Site* site) noexcept nogil:
    """weights[a] = exp(−(E(a) − lowest)/2) along the row, and after them 1/Σ weights²."""
    cdef Py_ssize_t a, j, c, columns = at.columns
    cdef double far
    cdef double* weight
    cdef double* lowest = at.sums + 2 * at.width
    cdef double* scale = at.weights + site.labels * columns
    for c in range(columns):
        lowest[c], scale[c] = DBL_MAX, 0
    for a in range(site.labels):
        far, weight = 0, at.weights + a * columns
        for j in range(at.outer):
            if site.far[j] != NULL:
                far += site.far[j][a * at.sites[j].labels + at.label[j]]
        for c in range(columns):
            weight[c] = site.near[a * columns + c] + far
            lowest[c] = min(lowest[c], weight[c])
    for a in range(site.labels):
        weight = at.weights + a * columns
        for c in range(columns):
            weight[c] = vector_exp(0.5 * (lowest[c] - weight[c]))
            scale[c] += weight[c] * weight[c]
    for c in range(columns):
        scale[c] = 1 / max(scale[c], 1.0)


cdef inline void fill_pattern(Cursor* at, Py_ssize_t i, double* pattern) noexcept nogil:
    """pattern[d] = √(P(own label)·P(own label + d)), and pattern[0] is the chance of leaving the own label."""
    cdef Site* site = &at.sites[i]
    cdef Py_ssize_t a, c, start = 0, own = at.label[i], columns = at.columns, run = min(site.stride, columns)
    cdef const double* scale = at.weights + site.labels * columns
    cdef const double* weight
    cdef double* diagonal
    root_weights(at, site)
    for c in range(columns):
        pattern[c] = 0
    while start < columns:
        for a in range(site.labels):
            if a != own:
                weight, diagonal = at.weights + a * columns, pattern + (a - own) * at.width
                for c in range(start, start + run):
                    diagonal[c] = weight[c] * scale[c] * at.weights[own * columns + c]
                    pattern[c] += weight[c] * scale[c] * weight[c]
        start, own = start + run, own + 1 if own + 1 < site.labels else 0


cdef inline const double* cached_pattern(Cursor* at, Py_ssize_t i) noexcept nogil:
    cdef Site* site = &at.sites[i]
    cdef Py_ssize_t slot = at.key[i] & (site.slots - 1)
    cdef double* middle = at.cache + site.cache + (slot * (2 * site.labels - 1) + site.labels - 1) * at.width
    if at.tags[i * MOST_SLOTS + slot] != at.key[i]:
        at.tags[i * MOST_SLOTS + slot] = at.key[i]
        fill_pattern(at, i, middle)
    return middle
