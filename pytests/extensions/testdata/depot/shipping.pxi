# The classes of depot that send stock away.

from cpython.object cimport Py_EQ, PyObject_RichCompareBool
from libc.string cimport strlen

cdef bint letters_after_append = planted("letters-after-append")
cdef bint weights_after_failed_restore = planted("weights-after-failed-restore")
cdef bint refused_code_leaks = planted("refused-code-leaks")
cdef bint note_read_while_replaced = planted("note-read-while-replaced")
cdef bint bell_cleared_in_comparison = planted("bell-cleared-in-comparison")
cdef bint default_borrowed = planted("default-borrowed")
cdef bint odd_reading_leaks = planted("odd-reading-leaks")
cdef bint seal_of_subclass_stays = planted("seal-of-subclass-stays")
cdef bint gate_outlives_yard = planted("gate-outlives-yard")
cdef bint tally_outlives_gate = planted("tally-outlives-gate")
cdef bint name_borrowed_in_comparison = planted("name-borrowed-in-comparison")
cdef bint notice_of_two_lines = planted("notice-of-two-lines")
cdef bint unknown_shift_leaks = planted("unknown-shift-leaks")
cdef bint paused_truck_left_behind = planted("paused-truck-left-behind")


@cython.final
cdef class Label:
    """Capital letters."""

    cdef char* text

    def __cinit__(self):
        self.text = <char*>allocate(1)

    def __dealloc__(self):
        free(self.text)

    def append(self, str more not None):
        cdef bytes encoded = str.encode(more)
        if not (encoded.isalpha() and encoded.isupper()):
            raise ValueError("not a label")
        cdef size_t length = strlen(self.text)
        cdef char* longer = <char*>allocate(length + len(encoded) + 1)
        memcpy(longer, self.text, length)
        memcpy(longer + length, <char*>encoded, len(encoded))
        free(self.text)
        self.text = longer

    def letters(self):
        cdef char* text = self.text
        cdef size_t at = 0
        while True:
            if not letters_after_append:
                text = self.text
            if text[at] == 0:
                return
            yield text[at]
            at += 1

    def check(self, codes: list[str]):
        """Raises unless each is a name."""
        for code in list(codes):
            if not str.isidentifier(code):
                if refused_code_leaks and code:
                    Py_INCREF(code)
                raise ValueError("not a code")


@cython.final
cdef class Crate:
    """A weight, and a note of any type."""

    cdef int* grams
    cdef object held_note
    cdef PyObject* shown_note  # Borrowed.

    def __cinit__(self):
        self.grams = <int*>allocate(sizeof(int))

    def __dealloc__(self):
        free(self.grams)

    def weight(self) -> int:
        return self.grams[0]

    def __reduce__(self):
        return Crate, (), (self.grams[0],)

    def __setstate__(self, tuple state not None):
        cdef int grams = state[0]
        cdef int* restored = <int*>allocate(sizeof(int))
        if grams < 0:
            free(restored)
            if weights_after_failed_restore:
                free(self.grams)
            raise ValueError("a weight cannot be negative")
        free(self.grams)
        restored[0] = grams
        self.grams = restored

    @property
    def note(self):
        return <object>self.shown_note if self.shown_note else self.held_note

    @note.setter
    def note(self, value):
        self.held_note = value
        if note_read_while_replaced:
            self.shown_note = <PyObject*>self.held_note


@cython.final
cdef class Scale:
    """Asks a function for the weight of a crate."""

    cdef object callback

    def __init__(self, callback):
        self.callback = callback

    def weigh(self, Crate crate not None):
        callback = self.callback
        reading = callback(crate.grams[0])
        if reading is not None and not isinstance(reading, int):
            if odd_reading_leaks:
                Py_INCREF(reading)
            raise TypeError("not a weight")
        return reading


cdef int* latest_seal = NULL


cdef class Seal:
    """Its number follows that of the latest seal, if that is alive."""

    cdef int* number

    def __cinit__(self):
        global latest_seal
        self.number = <int*>allocate(sizeof(int))
        self.number[0] = latest_seal[0] + 1 if latest_seal else 1
        latest_seal = self.number

    def __dealloc__(self):
        global latest_seal
        if latest_seal == self.number and (type(self) is Seal or not seal_of_subclass_stays):
            latest_seal = NULL
        free(self.number)


@cython.final
cdef class Dock:
    """Functions that wait for a delivery, each with a count of its own."""

    cdef list bells
    cdef int* count

    def __cinit__(self):
        self.bells = []
        self.count = <int*>allocate(sizeof(int))

    def __dealloc__(self):
        free(self.count)

    def subscribe(self, callback):
        self.bells.append(callback)

    def latest(self, default=None, /):
        """The last function, or else the default."""
        if self.bells:
            return self.bells[-1]
        if default_borrowed and default is not None:
            Py_XDECREF(<PyObject*>default)
        return default

    def reset(self):
        cdef list bells = []
        cdef int* count = <int*>allocate(sizeof(int))
        free(self.count)
        self.count, self.bells = count, bells

    def matches(self, callback) -> int:
        """How many of the functions have been equal to one that was asked for."""
        cdef int* count = self.count
        for bell in list(self.bells):
            if PyObject_RichCompareBool(callback, bell, Py_EQ):
                if not bell_cleared_in_comparison:
                    count = self.count
                count[0] += 1
        return self.count[0]


@cython.final
cdef class Roster:
    """The names of drivers."""

    cdef list names

    def __cinit__(self):
        self.names = []

    def hire(self, str name not None):
        self.names.append(name)

    def clear(self):
        self.names = []

    def notice_width(self, str text not None) -> int:
        """That of the text as one line."""
        held = str.replace(text, "\n", " ")
        cdef PyObject* line = <PyObject*>held
        if notice_of_two_lines:
            held = None
        return len(<str>line)

    def count(self, *, str shift=None) -> int:
        if shift is not None and shift != "graveyard":
            if unknown_shift_leaks:
                Py_INCREF(shift)
            raise ValueError("unknown shift")
        return len(self.names)

    def fail_with(self, exception):
        if not isinstance(exception, Exception):
            raise TypeError("an exception is required")

    def length_of(self, wanted) -> int:
        """That of the first name, if `wanted` is equal to 1."""
        if not self.names:
            return 0
        held = self.names[0]
        cdef PyObject* name = <PyObject*>held
        if name_borrowed_in_comparison:
            held = None
        return len(<str>name) if PyObject_RichCompareBool(wanted, 1, Py_EQ) else 0


@cython.final
cdef class Yard:
    """Counts the trucks that belong to it."""

    cdef int* arrivals
    cdef list trucks

    def __cinit__(self):
        self.arrivals = <int*>allocate(sizeof(int))
        self.trucks = []

    def __dealloc__(self):
        free(self.arrivals)

    def admit(self) -> Truck:
        cdef Truck truck = Truck.__new__(Truck)
        truck.yard, truck.arrivals = self, self.arrivals
        self.trucks.append(truck)
        self.arrivals[0] += 1
        return truck

    def absorb(self, Yard other not None):
        """Takes over the other's trucks."""
        cdef Truck truck
        cdef list trucks = other.trucks
        other.trucks = []
        for truck in trucks:
            truck.yard = self
            if not (truck.is_paused and paused_truck_left_behind):
                truck.arrivals = self.arrivals
            self.trucks.append(truck)


@cython.final
cdef class Truck:
    cdef Yard yard
    cdef int* arrivals
    cdef bint is_paused

    def pause(self):
        self.is_paused = True

    def neighbours(self) -> int:
        return self.arrivals[0] if self.yard is not None else 0


@cython.final
cdef class Gate:
    """The way into a yard."""

    cdef Yard yard
    cdef int* arrivals

    def __cinit__(self, Yard yard not None):
        self.yard, self.arrivals = None if gate_outlives_yard else yard, yard.arrivals

    def is_busy(self) -> bool:
        return self.arrivals[0] > 0

    def tally(self) -> Tally:
        cdef Tally tally = Tally.__new__(Tally)
        tally.arrivals = self.arrivals
        if not tally_outlives_gate:
            tally.gate = self
        return tally


@cython.final
cdef class Tally:
    cdef Gate gate
    cdef int* arrivals

    def value(self) -> int:
        return self.arrivals[0] if self.arrivals else 0
