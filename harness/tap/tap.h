// The tap sits between Python and each entry point of a binding, so that a failure can be told in
// types and calls. It replaces function pointers, and so changes nothing that Python can see.
// These are what dangle_tap.py calls, with the GIL held. Objects are PyObject pointers.
#pragma once

#pragma GCC visibility push(default)
extern "C" {

// `python_class` is any class that was defined in Python. `on_new_type` is called with each native
// type that an entry point returns, and that has not been named yet. False without a CPython.
int dangle_tap_start(int object_size, const char* python_class, const char* on_new_type);

// Names a native type, and taps those of its slots that are not the interpreter's own. `traits` are
// bits of tap::TypeTrait. Bases must come first.
void dangle_tap_type(char* type, const char* name, int traits);

// Taps one function, method or descriptor. `form` is a tap::Form and `purpose` a tap::Purpose.
// `owner` is the class whose instances it takes first, or null.
void dangle_tap_member(char* member, int form, const char* name, int purpose, const char* owner);

// The interpreter is about to free the states of its threads.
void dangle_tap_exiting();

// How many calls have passed through.
unsigned dangle_tap_calls();

// From now on, calls observer(entry, arguments, keywords, result, raised) after each call that
// Python code makes. With `also_before`, it does so before each too, with None for `raised`.
void dangle_tap_observe(const char* observer, int also_before);

// While there is an observer: the address of the next known object that has died, or 0. It is 1 if
// so many died that some were lost. The counter says how many are waiting.
unsigned long dangle_tap_next_death();
extern constinit unsigned dangle_tap_deaths_waiting;

// Makes an object known that no entry point has seen, so that its death is told too.
void dangle_tap_follow(const char* object);

const char* dangle_tap_entry_name(int entry);
int dangle_tap_entry_purpose(int entry);
int dangle_tap_entry_has_owner(int entry);
}
#pragma GCC visibility pop
