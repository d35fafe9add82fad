# cython: language_level=3, nonecheck=True, auto_pickle=False, embedsignature=True
# cython: embedsignature.format=python
# depot: stock keeping, in Cython. Each of its faults needs several particular steps.

cimport cython
from cpython.number cimport PyNumber_Index
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy


cdef extern from "planted.h":
    bint planted(const char* name)


cdef bint bin_after_many_names = planted("bin-after-many-names")
cdef bint total_after_failed_recount = planted("total-after-failed-recount")
cdef bint motto_after_rebrand = planted("motto-after-rebrand")
cdef bint ticket_cleared_in_cycle = planted("ticket-cleared-in-cycle")
cdef bint watcher_hidden_from_collector = planted("watcher-hidden-from-collector")
cdef bint bin_after_failed_audit = planted("bin-after-failed-audit")

cdef enum:
    FIRST_CAPACITY = 100


cdef void* allocate(size_t size) except NULL:
    cdef void* block = calloc(1, size)
    if block == NULL:
        raise MemoryError()
    return block


cdef class Shelf:
    """A count for each name."""

    cdef dict places
    cdef int* counts
    cdef Py_ssize_t capacity
    cdef long generation  # Changes whenever `counts` moves.
    cdef int* sum
    cdef long recounts
    cdef int* tickets
    cdef char* brand
    cdef char* last_brand  # Remembered by `motto`.
    cdef object watcher
    cdef PyObject* hidden_watcher

    def __cinit__(self):
        self.places = {}
        self.counts = <int*>allocate(FIRST_CAPACITY * sizeof(int))
        self.capacity = FIRST_CAPACITY
        self.sum = <int*>allocate(sizeof(int))
        self.tickets = <int*>allocate(sizeof(int))
        self.brand = <char*>allocate(1)

    def __dealloc__(self):
        free(self.counts)
        free(self.sum)
        free(self.tickets)
        free(self.brand)
        Py_XDECREF(self.hidden_watcher)

    cdef int move_counts(self, Py_ssize_t capacity) except -1:
        cdef int* moved = <int*>allocate(capacity * sizeof(int))
        memcpy(moved, self.counts, self.capacity * sizeof(int))
        free(self.counts)
        self.counts, self.capacity = moved, capacity
        return 0

    def stock(self, str name not None):
        """Adds one to a name's count."""
        if name not in self.places:
            if len(self.places) == self.capacity:
                self.move_counts(2 * self.capacity)
                self.generation += not bin_after_many_names
            self.places[name] = len(self.places)
        self.counts[<Py_ssize_t>self.places[name]] += 1

    cdef int move_total(self) except -1:
        cdef int* moved = <int*>allocate((self.recounts + 2) * sizeof(int))
        free(self.sum)
        self.sum = moved
        return 0

    def recount(self, count):
        """Sets the total."""
        if total_after_failed_recount:
            self.move_total()
        cdef int value = PyNumber_Index(count)
        self.move_total()
        self.recounts += 1
        self.sum[0] = value

    def total(self) -> Total:
        cdef Total total = Total.__new__(Total)
        total.shelf, total.sum, total.recounts = self, self.sum, self.recounts
        return total

    def first(self) -> Bin:
        cdef Bin bin = Bin.__new__(Bin)
        bin.shelf, bin.slot, bin.generation = self, self.counts, self.generation
        return bin

    def audit(self) -> Audit:
        cdef Audit audit = Audit.__new__(Audit)
        audit.shelf = self
        return audit

    def rebrand(self, char letter):
        cdef char* brand = <char*>allocate(1)
        brand[0] = letter
        free(self.brand)
        self.brand = brand
        if not motto_after_rebrand:
            self.last_brand = NULL

    def motto(self) -> int:
        if self.last_brand == NULL:
            self.last_brand = self.brand
        return self.last_brand[0]

    def reserve(self) -> Ticket:
        cdef Ticket ticket = Ticket.__new__(Ticket)
        ticket.shelf, ticket.tickets = self, self.tickets
        self.tickets[0] += 1
        return ticket

    def watch(self, callback):
        """Keeps a function for `alert`."""
        cdef PyObject* earlier = self.hidden_watcher
        self.watcher = callback
        if watcher_hidden_from_collector:
            Py_INCREF(callback)
            self.hidden_watcher = <PyObject*>callback
            Py_XDECREF(earlier)

    def alert(self):
        watcher = self.watcher
        if watcher is not None:
            watcher()


@cython.final
cdef class Bin:
    """One count. It expires when its shelf is rearranged."""

    cdef Shelf shelf
    cdef int* slot
    cdef long generation

    def count(self) -> int:
        if self.shelf is None or self.generation != self.shelf.generation:
            raise ValueError("the bin has expired")
        return self.slot[0]


@cython.final
cdef class Audit:
    """A `with` block. If that raises, the shelf is rearranged."""

    cdef Shelf shelf

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        if kind is not None and self.shelf is not None:
            self.shelf.move_counts(self.shelf.capacity + 1)
            self.shelf.generation += not bin_after_failed_audit


@cython.final
cdef class Total:
    """The result of the latest recount. It expires with the next."""

    cdef Shelf shelf
    cdef int* sum
    cdef long recounts

    def value(self) -> int:
        if self.shelf is None or self.recounts != self.shelf.recounts:
            raise ValueError("the total has expired")
        return self.sum[0]


@cython.final
cdef class Ticket:
    """A reservation, which ends with this object."""

    cdef Shelf shelf  # The collector may set it to None before `__dealloc__` runs.
    cdef int* tickets

    def __dealloc__(self):
        if self.tickets != NULL and (self.shelf is not None or ticket_cleared_in_cycle):
            self.tickets[0] -= 1

    def is_valid(self) -> bool:
        return self.shelf is not None


include "shipping.pxi"
