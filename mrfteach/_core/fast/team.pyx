"""Short tasks on several threads, for as long as that pays.

Threads meet after every round of tasks. If another program has taken a core, they wait there for milliseconds, which
can be a hundred times the work. So the time that they save is counted, and when it runs out one thread goes on alone,
for a longer while each time.
"""

from cpython.time cimport perf_counter
from cython.parallel cimport prange


cdef enum:
    MAX_THREADS = 64

cdef double FIRST_CREDIT = 0.005, FULL_CREDIT = 0.02, FIRST_PAUSE = 0.02, LONGEST_PAUSE = 2  # seconds

# Python threads share these with no lock. A lost update can change the speed, but no result.
cdef double credit = FIRST_CREDIT, pause = FIRST_PAUSE, alone_until = 0


cdef double _take_share(Task task, const void* job, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    # Returns the seconds that a task took.
    cdef double started = perf_counter()
    cdef Py_ssize_t number
    for number in range(first, end):
        task(job, number)
    return (perf_counter() - started) / (end - first)


cdef void _count_saving(double saved, double now) noexcept nogil:
    global credit, pause, alone_until
    credit += saved
    if credit > FULL_CREDIT:
        credit, pause = FULL_CREDIT, FIRST_PAUSE
    elif credit < 0:
        credit, alone_until, pause = FIRST_CREDIT, now + pause, min(3 * pause, LONGEST_PAUSE)


cdef void share_out(Task task, const void* job, Py_ssize_t count, int threads) noexcept nogil:
    cdef Py_ssize_t number
    threads = min(threads, count, MAX_THREADS)
    cdef double started = perf_counter() if threads > 1 else 0
    if threads <= 1 or started < alone_until:
        for number in range(count):
            task(job, number)
        return
    cdef double[MAX_THREADS] seconds
    for number in prange(threads, num_threads=threads, schedule="static"):
        seconds[number] = _take_share(task, job, number * count // threads, (number + 1) * count // threads)
    cdef double finished = perf_counter(), quickest = seconds[0]
    for number in range(1, threads):
        quickest = min(quickest, seconds[number])
    _count_saving(count * quickest - (finished - started), finished)
