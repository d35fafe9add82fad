// lexicon: word lists, in the plain C API. Its signatures are only in _native.pyi.
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stddef.h>

#include "planted.h"

#if PY_VERSION_HEX < 0x030a0000
#define Py_NewRef(object) (Py_INCREF(object), (PyObject*)(object))
#endif

// With the GIL, these do nothing.
#ifndef Py_GIL_DISABLED
#undef Py_BEGIN_CRITICAL_SECTION2
#undef Py_END_CRITICAL_SECTION2
#define Py_BEGIN_CRITICAL_SECTION2(one, other) {
#define Py_END_CRITICAL_SECTION2() }
#endif

// Returns the value of `call`, made with the locks of two objects, which may be the same.
#define RETURN_LOCKED(type, one, other, call) \
  type result;                                \
  Py_BEGIN_CRITICAL_SECTION2(one, other);     \
  result = call;                              \
  Py_END_CRITICAL_SECTION2();                 \
  return result

static struct {
  bool iterator_outlives_lexicon;
  bool merge_with_itself;
  bool meaning_borrowed;
  bool lexicon_init_skipped;
  bool speller_init_raised;
  bool failed_speller_frees_twice;
  bool speller_leaves_weak_references;
  bool title_without_lock;
  bool clear_without_lock;
} faults;

enum { kMaxWords = 1 << 16 };  // Or merging a lexicon with itself would soon fill memory.

typedef struct {
  PyObject* spelling;  // bytes, in UTF-8
  PyObject* meaning;
} Definition;

typedef struct {
  PyObject ob_base;
  Definition definition;
} Entry;

typedef struct {
  PyObject ob_base;
  char* language;  // Null until __init__ has run.
  Definition* definitions;
  Py_ssize_t size, capacity;
} Lexicon;

typedef struct {
  PyObject ob_base;
  Lexicon* lexicon;
  PyObject* owner;  // The reference that keeps `lexicon` alive.
  Py_ssize_t position;
} EntryIterator;

typedef struct {
  PyObject ob_base;
  bool ready;
  Lexicon* lexicon;
  unsigned char* folding;  // The lower case of each byte.
  char* folded;            // Room for a word of `longest` bytes.
  Py_ssize_t longest;
  PyObject* weak_references;
} Speller;

static PyTypeObject EntryType, LexiconType, EntryIteratorType;

static Definition retain(Definition definition) {
  Py_INCREF(definition.spelling);
  Py_INCREF(definition.meaning);
  return definition;
}

static void release(Definition definition) {
  Py_DECREF(definition.spelling);
  Py_DECREF(definition.meaning);
}

// Entry

static PyObject* entry_from(Definition definition) {
  retain(definition);  // First, because allocating can run a finalizer that clears the lexicon.
  Entry* self = PyObject_GC_New(Entry, &EntryType);
  if (!self) {
    release(definition);
    return NULL;
  }
  self->definition = definition;
  PyObject_GC_Track(self);
  return (PyObject*)self;
}

static int entry_traverse(Entry* self, visitproc visit, void* arg) {
  Py_VISIT(self->definition.meaning);
  return 0;
}

static void entry_dealloc(Entry* self) {
  PyObject_GC_UnTrack(self);
  Py_TRASHCAN_BEGIN(self, entry_dealloc);
  release(self->definition);
  PyObject_GC_Del(self);
  Py_TRASHCAN_END;
}

static PyObject* entry_word(Entry* self, void* Py_UNUSED(closure)) {
  return PyUnicode_FromEncodedObject(self->definition.spelling, "utf-8", NULL);
}

static PyObject* entry_meaning(Entry* self, void* Py_UNUSED(closure)) {
  return faults.meaning_borrowed ? self->definition.meaning : Py_NewRef(self->definition.meaning);
}

static int entry_export(Entry* self, Py_buffer* view, int flags) {
  PyObject* spelling = self->definition.spelling;
  return PyBuffer_FillInfo(view, (PyObject*)self, PyBytes_AS_STRING(spelling),
                           PyBytes_GET_SIZE(spelling), /*readonly=*/1, flags);
}

static PyTypeObject EntryType = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "lexicon.Entry",
    .tp_doc = "A word and its meaning. It is also a buffer of the word in UTF-8.",
    .tp_basicsize = sizeof(Entry),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_dealloc = (destructor)entry_dealloc,
    .tp_traverse = (traverseproc)entry_traverse,
    .tp_getset =
        (PyGetSetDef[]){{"word", (getter)entry_word}, {"meaning", (getter)entry_meaning}, {0}},
    .tp_as_buffer = &(PyBufferProcs){(getbufferproc)entry_export},
};

// Lexicon

static int lexicon_rename(Lexicon* self, char* language) {
  free(self->language);
  self->language = language;
  return 0;
}

static int lexicon_init(Lexicon* self, PyObject* arguments, PyObject* keywords) {
  static char* names[] = {"language", NULL};
  const char* language;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s", names, &language)) return -1;
  char* copy = strdup(language);
  if (!copy) {
    PyErr_NoMemory();
    return -1;
  }
  RETURN_LOCKED(int, self, self, lexicon_rename(self, copy));
}

static int lexicon_traverse(Lexicon* self, visitproc visit, void* arg) {
  for (Py_ssize_t i = 0; i < self->size; ++i) Py_VISIT(self->definitions[i].meaning);
  return 0;
}

// Detaches the definitions first, because releasing one can run Python code.
static int lexicon_empty(Lexicon* self) {
  Definition* definitions = self->definitions;
  const Py_ssize_t size = self->size;
  self->definitions = NULL;
  self->size = self->capacity = 0;
  for (Py_ssize_t i = 0; i < size; ++i) release(definitions[i]);
  free(definitions);
  return 0;
}

static void lexicon_dealloc(Lexicon* self) {
  PyObject_GC_UnTrack(self);
  Py_TRASHCAN_BEGIN(self, lexicon_dealloc);
  lexicon_empty(self);
  free(self->language);
  Py_TYPE(self)->tp_free(self);
  Py_TRASHCAN_END;
}

// Makes room for `more` definitions, which can move the present ones.
static bool lexicon_reserve(Lexicon* self, Py_ssize_t more) {
  const Py_ssize_t needed = self->size + more;
  if (needed <= self->capacity) return true;
  if (needed > kMaxWords) {
    PyErr_SetString(PyExc_OverflowError, "the lexicon is full");
    return false;
  }
  const Py_ssize_t capacity = needed + needed / 2;
  Definition* grown = realloc(self->definitions, capacity * sizeof(Definition));
  if (!grown) {
    PyErr_NoMemory();
    return false;
  }
  self->definitions = grown;
  self->capacity = capacity;
  return true;
}

static PyObject* lexicon_append(Lexicon* self, PyObject* spelling, PyObject* meaning) {
  if (!lexicon_reserve(self, 1)) {
    Py_DECREF(spelling);
    return NULL;
  }
  self->definitions[self->size++] = (Definition){spelling, Py_NewRef(meaning)};
  Py_RETURN_NONE;
}

static PyObject* lexicon_define(Lexicon* self, PyObject* arguments) {
  PyObject *word, *meaning;
  if (!PyArg_ParseTuple(arguments, "UO", &word, &meaning)) return NULL;
  PyObject* spelling = PyUnicode_AsUTF8String(word);
  if (!spelling) return NULL;
  RETURN_LOCKED(PyObject*, self, self, lexicon_append(self, spelling, meaning));
}

static PyObject* lexicon_extend(Lexicon* self, Lexicon* other) {
  const Definition* source = other->definitions;
  const Py_ssize_t count = other->size;
  if (!lexicon_reserve(self, count)) return NULL;
  if (!faults.merge_with_itself) source = other->definitions;
  for (Py_ssize_t i = 0; i < count; ++i) self->definitions[self->size++] = retain(source[i]);
  Py_RETURN_NONE;
}

static PyObject* lexicon_merge(Lexicon* self, PyObject* arguments) {
  Lexicon* other;
  if (!PyArg_ParseTuple(arguments, "O!", &LexiconType, &other)) return NULL;
  RETURN_LOCKED(PyObject*, self, other, lexicon_extend(self, other));
}

static PyObject* lexicon_visit(Lexicon* self, PyObject* callback) {
  const Py_ssize_t size_at_start = self->size;
  for (Py_ssize_t i = 0; i < size_at_start && i < self->size; ++i) {
    PyObject* entry = entry_from(self->definitions[i]);
    if (!entry) return NULL;
    PyObject* answer = PyObject_CallOneArg(callback, entry);
    Py_DECREF(entry);
    if (!answer) return NULL;
    Py_DECREF(answer);
  }
  Py_RETURN_NONE;
}

static PyObject* lexicon_each(Lexicon* self, PyObject* callback) {
  RETURN_LOCKED(PyObject*, self, self, lexicon_visit(self, callback));
}

static PyObject* lexicon_forget(Lexicon* self) {
  lexicon_empty(self);
  Py_RETURN_NONE;
}

static PyObject* lexicon_clear(Lexicon* self, PyObject* Py_UNUSED(nothing)) {
  if (faults.clear_without_lock) return lexicon_forget(self);
  RETURN_LOCKED(PyObject*, self, self, lexicon_forget(self));
}

static PyObject* lexicon_describe(Lexicon* self) {
  if (!self->language && !faults.lexicon_init_skipped) {
    return PyErr_Format(PyExc_ValueError, "the lexicon's __init__ has not run");
  }
  const char* language = self->language[0] ? self->language : "unnamed";
  return PyUnicode_FromFormat("%s, %zd words", language, self->size);
}

static PyObject* lexicon_title(Lexicon* self, PyObject* Py_UNUSED(nothing)) {
  if (faults.title_without_lock) return lexicon_describe(self);
  RETURN_LOCKED(PyObject*, self, self, lexicon_describe(self));
}

static Py_ssize_t lexicon_length(Lexicon* self) {
  RETURN_LOCKED(Py_ssize_t, self, self, self->size);
}

static PyObject* lexicon_entry(Lexicon* self, Py_ssize_t index) {
  if (index < 0 || index >= self->size) return PyErr_Format(PyExc_IndexError, "no such entry");
  return entry_from(self->definitions[index]);
}

static PyObject* lexicon_item(Lexicon* self, Py_ssize_t index) {
  RETURN_LOCKED(PyObject*, self, self, lexicon_entry(self, index));
}

static PyObject* lexicon_iterate(Lexicon* self) {
  EntryIterator* entries = PyObject_GC_New(EntryIterator, &EntryIteratorType);
  if (!entries) return NULL;
  entries->lexicon = self;
  entries->owner = faults.iterator_outlives_lexicon ? NULL : Py_NewRef(self);
  entries->position = 0;
  PyObject_GC_Track(entries);
  return (PyObject*)entries;
}

static PyMethodDef lexicon_methods[] = {
    {"define", (PyCFunction)lexicon_define, METH_VARARGS, "Adds a word."},
    {"merge", (PyCFunction)lexicon_merge, METH_VARARGS, "Adds every word of a lexicon."},
    {"each", (PyCFunction)lexicon_each, METH_O, "Calls back with each entry."},
    {"clear", (PyCFunction)lexicon_clear, METH_NOARGS, "Removes every word."},
    {"title", (PyCFunction)lexicon_title, METH_NOARGS, "The language and the number of words."},
    {0}};

static PyTypeObject LexiconType = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "lexicon.Lexicon",
    .tp_doc = "The words of one language.",
    .tp_basicsize = sizeof(Lexicon),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)lexicon_init,
    .tp_dealloc = (destructor)lexicon_dealloc,
    .tp_traverse = (traverseproc)lexicon_traverse,
    .tp_clear = (inquiry)lexicon_empty,
    .tp_iter = (getiterfunc)lexicon_iterate,
    .tp_methods = lexicon_methods,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = (lenfunc)lexicon_length,
                                           .sq_item = (ssizeargfunc)lexicon_item},
};

// EntryIterator. It needs no tp_clear, nor does Entry: their cycles pass through a mutable object.

static int iterator_traverse(EntryIterator* self, visitproc visit, void* arg) {
  Py_VISIT(self->owner);
  return 0;
}

static void iterator_dealloc(EntryIterator* self) {
  PyObject_GC_UnTrack(self);
  Py_XDECREF(self->owner);
  PyObject_GC_Del(self);
}

static PyObject* iterator_advance(EntryIterator* self) {
  if (self->position >= self->lexicon->size) return NULL;
  return entry_from(self->lexicon->definitions[self->position++]);
}

static PyObject* iterator_next(EntryIterator* self) {
  RETURN_LOCKED(PyObject*, self, self->lexicon, iterator_advance(self));
}

static PyTypeObject EntryIteratorType = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "lexicon.EntryIterator",
    .tp_basicsize = sizeof(EntryIterator),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_dealloc = (destructor)iterator_dealloc,
    .tp_traverse = (traverseproc)iterator_traverse,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)iterator_next,
};

// Speller

static bool speller_allocate(Speller* self, Py_ssize_t longest) {
  self->ready = false;
  free(self->folding);
  free(self->folded);
  self->folding = malloc(UCHAR_MAX + 1);
  self->folded = self->folding ? malloc(longest) : NULL;
  if (!self->folded) {
    free(self->folding);
    if (!faults.failed_speller_frees_twice) self->folding = NULL;
    return false;
  }
  for (int byte = 0; byte <= UCHAR_MAX; ++byte) self->folding[byte] = Py_TOLOWER(byte);
  self->longest = longest;
  return true;
}

static int speller_set_up(Speller* self, Lexicon* lexicon, Py_ssize_t longest) {
  if (faults.speller_init_raised) self->ready = true;
  if (longest < 1) {
    PyErr_SetString(PyExc_ValueError, "longest must be at least 1");
    return -1;
  }
  if (!speller_allocate(self, longest)) {
    PyErr_NoMemory();
    return -1;
  }
  self->ready = true;
  Py_XSETREF(self->lexicon, (Lexicon*)Py_NewRef(lexicon));
  return 0;
}

static int speller_init(Speller* self, PyObject* arguments, PyObject* keywords) {
  static char* names[] = {"lexicon", "longest", NULL};
  Lexicon* lexicon;
  Py_ssize_t longest = 40;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!|n", names, &LexiconType, &lexicon,
                                   &longest)) {
    return -1;
  }
  RETURN_LOCKED(int, self, self, speller_set_up(self, lexicon, longest));
}

static int speller_traverse(Speller* self, visitproc visit, void* arg) {
  Py_VISIT(self->lexicon);
  return 0;
}

static void speller_dealloc(Speller* self) {
  PyObject_GC_UnTrack(self);
  if (self->weak_references && !faults.speller_leaves_weak_references)
    PyObject_ClearWeakRefs((PyObject*)self);
  Py_XDECREF(self->lexicon);
  free(self->folding);
  free(self->folded);
  Py_TYPE(self)->tp_free(self);
}

static PyObject* speller_look_up(Speller* self, Lexicon* lexicon, const char* word) {
  if (!self->ready) return PyErr_Format(PyExc_ValueError, "the speller's __init__ has not run");
  const Py_ssize_t known = lexicon->size, length = strlen(word);
  if (length > self->longest) Py_RETURN_FALSE;
  for (Py_ssize_t i = 0; i < length; ++i) self->folded[i] = self->folding[(unsigned char)word[i]];
  for (Py_ssize_t i = 0; i < known; ++i) {
    PyObject* spelling = lexicon->definitions[i].spelling;
    if (PyBytes_GET_SIZE(spelling) != length) continue;
    if (memcmp(PyBytes_AS_STRING(spelling), self->folded, length) == 0) Py_RETURN_TRUE;
  }
  Py_RETURN_FALSE;
}

static Lexicon* speller_lexicon(Speller* self) {
  RETURN_LOCKED(Lexicon*, self, self, (Py_XINCREF(self->lexicon), self->lexicon));
}

static PyObject* speller_check(Speller* self, Lexicon* lexicon, const char* word) {
  RETURN_LOCKED(PyObject*, self, lexicon, speller_look_up(self, lexicon, word));
}

static PyObject* speller_accepts(Speller* self, PyObject* arguments) {
  const char* word;
  if (!PyArg_ParseTuple(arguments, "s", &word)) return NULL;
  Lexicon* lexicon = speller_lexicon(self);
  if (!lexicon && !faults.speller_init_raised) {
    return PyErr_Format(PyExc_ValueError, "the speller's __init__ has not run");
  }
  PyObject* answer =
      lexicon ? speller_check(self, lexicon, word) : speller_look_up(self, NULL, word);
  Py_XDECREF(lexicon);
  return answer;
}

static PyMethodDef speller_methods[] = {
    {"accepts", (PyCFunction)speller_accepts, METH_VARARGS, "Whether its lower case is a word."},
    {0}};

static PyTypeObject SpellerType = {
    .ob_base = {PyObject_HEAD_INIT(NULL)},
    .tp_name = "lexicon.Speller",
    .tp_doc = "Checks words against a lexicon.",
    .tp_basicsize = sizeof(Speller),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)speller_init,
    .tp_dealloc = (destructor)speller_dealloc,
    .tp_traverse = (traverseproc)speller_traverse,
    .tp_weaklistoffset = offsetof(Speller, weak_references),
    .tp_methods = speller_methods,
};

PyMODINIT_FUNC PyInit__native(void) {
  faults.iterator_outlives_lexicon = planted("iterator-outlives-lexicon");
  faults.merge_with_itself = planted("merge-with-itself");
  faults.meaning_borrowed = planted("meaning-borrowed");
  faults.lexicon_init_skipped = planted("lexicon-init-skipped");
  faults.speller_init_raised = planted("speller-init-raised");
  faults.failed_speller_frees_twice = planted("failed-speller-frees-twice");
  faults.speller_leaves_weak_references = planted("speller-leaves-weak-references");
  faults.title_without_lock = planted("title-without-lock");
  faults.clear_without_lock = planted("clear-without-lock");

  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "lexicon._native", .m_size = -1};
  PyObject* module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
  if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) Py_CLEAR(module);
#endif
  PyTypeObject* types[] = {&EntryType, &LexiconType, &EntryIteratorType, &SpellerType};
  for (size_t i = 0; module && i < sizeof types / sizeof *types; ++i) {
    if (PyModule_AddType(module, types[i]) < 0) Py_CLEAR(module);
  }
  return module;
}
