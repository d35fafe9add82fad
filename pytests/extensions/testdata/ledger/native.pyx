# cython: language_level=3, nonecheck=True, auto_pickle=False, embedsignature=True
# cython: embedsignature.format=python
# ledger: bookkeeping, in Cython. An object whose __init__ has not run is empty, not invalid.

cimport cython
from cpython.buffer cimport PyBUF_FORMAT
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.number cimport PyNumber_Index
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF, PyObject
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free, malloc, realloc


cdef extern from "planted.h":
    bint planted(const char* name)


cdef bint view_after_growth = planted("view-after-growth")
cdef bint clear_during_audit = planted("clear-during-audit")
cdef bint clear_during_index = planted("clear-during-index")
cdef bint budget_init_twice = planted("budget-init-twice")
cdef bint failed_attach_steals_memo = planted("failed-attach-steals-memo")
cdef bint statement_leaks_text = planted("statement-leaks-text")

cdef enum:
    LINE_LENGTH = 16  # An amount and its line end.
    MAX_PERIODS = 366


cdef class Account:
    """Amounts in the order of posting. It is also a buffer of them."""

    cdef readonly str holder
    cdef int* amounts
    cdef Py_ssize_t size, capacity
    cdef Py_ssize_t views  # While there are any, neither `amounts` nor `size` may change.
    cdef PyObject* memo  # An exact str, so the collector need not see it.
    cdef char* receipt

    def __init__(self, str holder not None):
        self.holder = holder

    def __dealloc__(self):
        free(self.amounts)
        free(self.receipt)
        Py_XDECREF(self.memo)

    cdef int* slot(self, Py_ssize_t index) except NULL:
        if not -self.size <= index < self.size:
            raise IndexError("no such posting")
        return self.amounts + (index + self.size if index < 0 else index)

    def post(self, int amount):
        """Adds an amount."""
        cdef int* grown
        if self.views and not view_after_growth:
            raise BufferError("cannot post to an account that has views")
        if self.size == self.capacity:
            grown = <int*>realloc(self.amounts, (2 * self.capacity + 4) * sizeof(int))
            if grown == NULL:
                raise MemoryError()
            self.amounts = grown
            self.capacity = 2 * self.capacity + 4
        self.amounts[self.size] = amount
        self.size += 1

    def clear(self):
        if self.views:
            raise BufferError("cannot clear an account that has views")
        free(self.amounts)
        self.amounts = NULL
        self.size = self.capacity = 0

    def balance(self) -> int:
        cdef long long total = 0
        cdef Py_ssize_t index
        for index in range(self.size):
            total += self.amounts[index]
        return total

    def correct(self, Py_ssize_t index, amount):
        """Replaces an amount."""
        cdef int* early = self.slot(index)
        cdef int cents = PyNumber_Index(amount)  # Its __index__ may change this account.
        (early if clear_during_index else self.slot(index))[0] = cents

    def audit(self, callback):
        """Calls back with each amount."""
        cdef int* first = self.amounts
        cdef Py_ssize_t index
        for index in range(self.size):
            if clear_during_audit:
                callback(first[index])
            elif index < self.size:
                callback(self.amounts[index])

    def statement(self) -> str:
        """The amounts, one a line."""
        cdef Py_ssize_t index, length = 0
        cdef char* text = <char*>PyMem_Malloc(self.size * LINE_LENGTH + 64)
        if text == NULL:
            raise MemoryError()
        try:
            for index in range(self.size):
                length += snprintf(text + length, LINE_LENGTH, "%d\n", self.amounts[index])
            return text[:length].decode("ascii")
        finally:
            if not statement_leaks_text:
                PyMem_Free(text)

    def attach(self, str memo not None, Py_ssize_t size):
        """Sets the memo, and makes room for a receipt of `size` bytes."""
        if size < 1:
            raise ValueError("a receipt has at least one byte")
        cdef char* receipt = <char*>malloc(size)
        if receipt == NULL:
            if failed_attach_steals_memo:
                Py_DECREF(memo)
            raise MemoryError()
        free(self.receipt)
        self.receipt = receipt
        Py_INCREF(memo)
        Py_XDECREF(self.memo)
        self.memo = <PyObject*>memo

    @property
    def attachment(self):
        return None if self.memo == NULL else <object>self.memo

    def __len__(self):
        return self.size

    def __getitem__(self, Py_ssize_t index):
        return posting_of(self, self.slot(index) - self.amounts)

    def __iter__(self):
        cdef PostingIterator postings = PostingIterator.__new__(PostingIterator)
        postings.account = self
        return postings

    def __getbuffer__(self, Py_buffer* view, int flags):
        view.obj = self
        view.buf = <void*>self.amounts if self.amounts else <void*>&self.size
        view.len = self.size * sizeof(int)
        view.itemsize = sizeof(int)
        view.readonly = False
        view.format = NULL
        if flags & PyBUF_FORMAT:
            view.format = "i"
        view.ndim = 1
        view.shape = &self.size
        view.strides = &view.itemsize
        view.suboffsets = view.internal = NULL
        self.views += 1

    def __releasebuffer__(self, Py_buffer* view):
        self.views -= 1


@cython.final
cdef class Posting:
    """One line of an account."""

    cdef readonly Account account
    cdef readonly Py_ssize_t line

    def __init__(self):
        raise TypeError("a posting comes from an account")

    @property
    def amount(self):
        return self.account.slot(self.line)[0]


cdef Posting posting_of(Account account, Py_ssize_t line):
    cdef Posting posting = Posting.__new__(Posting)
    posting.account = account
    posting.line = line
    return posting


@cython.final
cdef class PostingIterator:
    cdef Account account
    cdef Py_ssize_t line

    def __iter__(self):
        return self

    def __next__(self):
        if self.account is None or self.line >= self.account.size:
            raise StopIteration
        self.line += 1
        return posting_of(self.account, self.line - 1)


cdef class Budget:
    """Spending from an account, by period."""

    cdef readonly Account account
    cdef long long* spent
    cdef long long* current  # The open period, within `spent`.
    cdef Py_ssize_t periods, period

    def __init__(self, Account account not None, Py_ssize_t periods=12):
        if not 1 <= periods <= MAX_PERIODS:
            raise ValueError(f"a budget has 1 to {MAX_PERIODS} periods")
        cdef long long* spent = <long long*>calloc(periods, sizeof(long long))
        if spent == NULL:
            raise MemoryError()
        free(self.spent)
        self.spent = spent
        self.periods = periods
        self.period = 0
        if self.current == NULL or not budget_init_twice:
            self.current = spent
        self.account = account  # Last, because releasing the earlier one can run Python code.

    def __dealloc__(self):
        free(self.spent)

    cdef int require_open(self) except -1:
        if self.current == NULL or self.account is None:
            raise ValueError("the budget's __init__ has not run")
        return 0

    def spend(self, int amount) -> int:
        """Returns the total of the open period."""
        self.require_open()
        self.current[0] += amount
        return self.current[0]

    def next_period(self):
        self.require_open()
        self.period = (self.period + 1) % self.periods
        self.current = self.spent + self.period

    def remaining(self) -> int:
        self.require_open()
        cdef long long spent = self.current[0]
        return Account.balance(self.account) - spent
