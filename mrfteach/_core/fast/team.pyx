"""Short tasks on several threads, for as long as that pays.

Threads meet after every round of tasks. If another program has taken a core, they wait there for milliseconds, which
can be a hundred times the work. So the time that they save is counted, and when it runs out one thread goes on alone,
for a longer while each time.
"""

from cpython.time cimport perf_counter
from cython.parallel cimport prange, threadid

cdef double FIRST_CREDIT = 1e-3, FULL_CREDIT = 1e-2, FIRST_PAUSE = 0.02, LONGEST_PAUSE = 2  # seconds

# Python threads share these with no lock. A lost update can change the speed, but no result.
cdef double credit = FIRST_CREDIT, pause = FIRST_PAUSE, alone_until = 0


cdef void assemble(Team* team, int wanted) noexcept nogil:
    cdef int thread
    team.started = perf_counter() if wanted > 1 else 0
    team.threads = min(wanted, <int>MAX_THREADS) if team.started > alone_until else 1
    for thread in range(team.threads):
        team.finished[thread][0] = 0


cdef void check_in(Team* team) noexcept nogil:
    if team.threads > 1:
        team.finished[threadid()][0] = perf_counter()


cdef void dismiss(const Team* team) noexcept nogil:
    # The quickest thread was least disturbed, so its share tells how long one thread would have taken over them all.
    global credit, pause, alone_until
    if team.threads == 1:
        return
    cdef double now = perf_counter(), earliest = now
    cdef int thread, shares = 0
    for thread in range(team.threads):
        if team.finished[thread][0]:
            earliest, shares = min(earliest, team.finished[thread][0]), shares + 1
    credit += shares * (earliest - team.started) - (now - team.started)
    if credit > FULL_CREDIT:
        credit, pause = FULL_CREDIT, FIRST_PAUSE
    elif credit < 0:
        credit, alone_until, pause = FIRST_CREDIT, now + pause, min(3 * pause, LONGEST_PAUSE)


cdef void share_out(Task task, const void* job, Py_ssize_t count, int threads) noexcept nogil:
    cdef Py_ssize_t number
    cdef Team team
    assemble(&team, min(threads, count))
    if team.threads == 1:
        for number in range(count):
            task(job, number)
        return
    for number in prange(count, num_threads=team.threads, schedule="static"):
        task(job, number)
        check_in(&team)
    dismiss(&team)
