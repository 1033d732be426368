from libc.stdint cimport uint32_t, uint64_t


cdef struct Key:
    uint64_t low, high


cdef struct Block:
    uint64_t a, b, c, d


# Blocks first, first + 1, ..., as four words each. `count` is at most 65,535, and is rounded up to a multiple of 8.
cdef void fill_blocks(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, uint64_t* out
) noexcept nogil

# Positions first, ..., first + count − 1 of a step's channel. Ask for some hundreds at a time, from a multiple of 8.
cdef void fill_words(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, uint64_t* out
) noexcept nogil
cdef void fill_uniforms(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil


cdef inline Key key_of(object stream):
    return Key(stream.key[0], stream.key[1])


cdef inline uint64_t _rotate(uint64_t x, int by) noexcept nogil:
    return x << by | x >> (64 - by)


cdef inline Block _round(Block x, int first, int second) noexcept nogil:
    cdef uint64_t a = x.a + x.b, c = x.c + x.d
    return Block(a, _rotate(x.d, second) ^ c, c, _rotate(x.b, first) ^ a)


cdef inline Block random_block(Key key, uint64_t step, uint64_t channel, uint64_t index) noexcept nogil:
    # Words 4·index to 4·index + 3. It has no branch and no table, so a loop over `index` vectorizes.
    cdef uint64_t parity = 0x1BD11BDAA9FC1A22ULL ^ key.low ^ key.high
    cdef Block x = Block(index + key.low, step + key.high, channel, 0)
    x = _round(_round(_round(_round(x, 14, 16), 52, 57), 23, 40), 5, 37)
    x = Block(x.a + key.high, x.b, x.c, x.d + parity + 1)
    x = _round(_round(_round(_round(x, 25, 33), 46, 12), 58, 22), 32, 32)
    x = Block(x.a, x.b, x.c + parity, x.d + key.low + 2)
    x = _round(_round(_round(_round(x, 14, 16), 52, 57), 23, 40), 5, 37)
    x = _round(Block(x.a, x.b + parity, x.c + key.low, x.d + key.high + 3), 25, 33)
    return Block(x.a, x.d, x.c, x.b)


cdef inline double to_uniform(uint32_t half) noexcept nogil:
    return (half + 0.5) * (1.0 / 4294967296.0)


cdef inline uint64_t word_at(Key key, uint64_t step, uint64_t channel, uint64_t position) noexcept nogil:
    cdef Block x = random_block(key, step, channel, position >> 2)
    return (x.d if position & 1 else x.c) if position & 2 else (x.b if position & 1 else x.a)


cdef inline double uniform_at(Key key, uint64_t step, uint64_t channel, uint64_t position) noexcept nogil:
    return to_uniform(<uint32_t>(word_at(key, step, channel, position >> 1) >> 32 * (position & 1)))
