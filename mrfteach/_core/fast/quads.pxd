# Four doubles in one register, with the usual arithmetic, for rows of a few labels. A loop that the compiler vectorizes
# by itself spends longer on such a row getting ready than working. Where there is no vector type, a quad is one double.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY


cdef extern from *:
    """
    #if defined(__GNUC__) && !defined(__clang__)  /* gcc 12 warns wrongly of the copies below */
    #pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
    #endif
    #ifdef __GNUC__
    typedef double quad __attribute__((vector_size(32), aligned(8)));
    #define QUAD 4
    #define splat(x) ((x) - (quad){0})
    #define EACH(lane) _Pragma("GCC unroll 1") for (int i_ = 0; i_ < 4; i_++) z_[i_] = lane; z_;
    #define quad_min(x, y) ({ quad x_ = x, y_ = y, z_; EACH(x_[i_] < y_[i_] ? x_[i_] : y_[i_]) })
    #define if_less(x, y, p, q) ({ quad x_ = x, y_ = y, p_ = p, q_ = q, z_; EACH(x_[i_] < y_[i_] ? p_[i_] : q_[i_]) })
    #else
    typedef double quad;
    #define QUAD 1
    #define splat(x) (x)
    #define quad_min(x, y) if_less(x, y, x, y)
    #define if_less(x, y, p, q) ((x) < (y) ? (p) : (q))
    #endif
    #if QUAD == 1
    #define pick(x, y, a, b, c, d) (x)
    #elif defined(__clang__)
    #define pick __builtin_shufflevector
    #else
    #define pick(x, y, a, b, c, d) __builtin_shuffle(x, y, (long long __attribute__((vector_size(32)))){a, b, c, d})
    #endif
    """
    ctypedef double quad
    enum: QUAD
    quad quad_min(quad x, quad y) noexcept nogil
    quad if_less(quad x, quad y, quad then, quad otherwise) noexcept nogil
    quad splat(double x) noexcept nogil
    # Four entries, where x's are 0 to 3 and y's 4 to 7. If a quad is one double, it is x.
    quad pick(quad x, quad y, int a, int b, int c, int d) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t k) noexcept nogil:
    # The width of a row of k labels. All the functions below but `transpose` take such rows.
    return (k + 3) & ~3


cdef inline quad* quads(const double* row) noexcept nogil:
    return <quad*>row


cdef inline double lesser(double x, double y) noexcept nogil:
    return x if x < y else y


cdef inline void _transpose_square(const double* rows, Py_ssize_t step, double* out, Py_ssize_t apart) noexcept nogil:
    if QUAD == 1:
        out[0] = rows[0]
        return
    cdef quad a = quads(rows)[0], b = quads(rows + step)[0]
    cdef quad c = quads(rows + 2 * step)[0], d = quads(rows + 3 * step)[0]
    a, b = pick(a, b, 0, 4, 2, 6), pick(a, b, 1, 5, 3, 7)
    c, d = pick(c, d, 0, 4, 2, 6), pick(c, d, 1, 5, 3, 7)
    quads(out)[0], quads(out + 2 * apart)[0] = pick(a, c, 0, 1, 4, 5), pick(a, c, 2, 3, 6, 7)
    quads(out + apart)[0], quads(out + 3 * apart)[0] = pick(b, d, 0, 1, 4, 5), pick(b, d, 2, 3, 6, 7)


cdef inline void transpose(
    const double* rows, Py_ssize_t step, Py_ssize_t height, Py_ssize_t width, double* out, Py_ssize_t apart
) noexcept nogil:
    # out[j·apart + i] = rows[i·step + j]. With AVX2, gcc's own version of this loop is no faster than a scalar one.
    cdef Py_ssize_t i, j
    for i in range(height // QUAD):
        for j in range(width // QUAD):
            _transpose_square(rows + QUAD * (i * step + j), step, out + QUAD * (j * apart + i), apart)
    for j in range(width & -QUAD, width):
        for i in range(height):
            out[j * apart + i] = rows[i * step + j]
    for i in range(height & -QUAD, height):
        for j in range(width):
            out[j * apart + i] = rows[i * step + j]


cdef inline double lowest(const double* row, Py_ssize_t width) noexcept nogil:
    cdef quad low = quads(row)[0]
    cdef double* lanes = <double*>&low
    cdef Py_ssize_t q
    for q in range(1, width // QUAD):
        low = quad_min(low, quads(row)[q])
    return lesser(lesser(lanes[0], lanes[2 % QUAD]), lesser(lanes[1 % QUAD], lanes[3 % QUAD]))


cdef inline double total(const double* row, Py_ssize_t width) noexcept nogil:
    cdef quad whole = quads(row)[0]
    cdef double* lanes = <double*>&whole
    cdef Py_ssize_t q
    for q in range(1, width // QUAD):
        whole = whole + quads(row)[q]
    return (lanes[0] + lanes[2 % QUAD]) + (lanes[1 % QUAD] + lanes[3 % QUAD]) if QUAD > 1 else lanes[0]


cdef inline Py_ssize_t cheapest(const double* row, Py_ssize_t width) noexcept nogil:
    # The first place of the lowest entry, by a knockout among each four, with no branch to mispredict.
    cdef double low = INFINITY, left, right
    cdef Py_ssize_t a, best = 0, winner
    for a in range(0, width, 4):
        left, right = lesser(row[a + 1], row[a]), lesser(row[a + 3], row[a + 2])
        winner = a + 2 * (right < left) + _either(right < left, row[a + 3] < row[a + 2], row[a + 1] < row[a])
        best, low = _either(lesser(right, left) < low, winner, best), lesser(lesser(right, left), low)
    return best


cdef inline Py_ssize_t _either(bint first, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
    return y ^ ((x ^ y) & -<Py_ssize_t>first)


cdef inline void add(double* out, const double* x, const double* y, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t q
    for q in range(width // QUAD):
        quads(out)[q] = quads(x)[q] + quads(y)[q]


cdef inline void multiply(double* out, const double* x, const double* y, double by, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t q
    for q in range(width // QUAD):
        quads(out)[q] = quads(x)[q] * quads(y)[q] * splat(by)


cdef inline void lower(double* out, const double* x, double by, Py_ssize_t width) noexcept nogil:
    # Here and below, inf − inf is inf: what is forbidden stays so.
    cdef quad step = splat(lesser(by, DBL_MAX))
    cdef Py_ssize_t q
    for q in range(width // QUAD):
        quads(out)[q] = quads(x)[q] - step


cdef inline void without(
    double* out, const double* whole, double share, const double* part, Py_ssize_t width
) noexcept nogil:
    # share·whole − part.
    cdef Py_ssize_t q
    for q in range(width // QUAD):
        quads(out)[q] = splat(share) * quads(whole)[q] - quad_min(quads(part)[q], splat(DBL_MAX))


cdef inline void pad(double* row, const double* values, Py_ssize_t k, Py_ssize_t width) noexcept nogil:
    # Copy k costs into a row, and forbid the labels that are only there to fill it.
    cdef Py_ssize_t a
    for a in range(width // QUAD if k == width else (width - 4) // QUAD):
        quads(row)[a] = quads(values)[a]
    if k < width:
        for a in range(width - 4, width):
            row[a] = values[a] if a < k else INFINITY
