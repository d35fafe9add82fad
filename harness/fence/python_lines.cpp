#include "fence/python_lines.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "fence/basics.h"
#include "fence/hook.h"
#include "tap/objects.h"

namespace fence {
namespace {

// From 3.11 the public way to a frame allocates, so the interpreter's structures are read
// directly. These are offsets in a 64-bit build with the GIL; the hook checks the result.
struct Layout {
  int minor;
  int thread_frame;  // PyThreadState: the current frame, or the _PyCFrame that holds it,
  int cframe_frame;  // and its place there; -1 if there is no _PyCFrame.
  int previous, code, instruction;  // In a frame.
  int index_scale;                  // Bytes per unit of `instruction`; 0 if that is a pointer.
  int filename;                     // In a code object.
  int ascii_text, wide_text;        // In a compact string.
  int stack_top;  // PyThreadState: the end of the frames' own stack; 0 if there is none.
  int code_slots, frame_header;  // A code object's stack size, 8 before its count of variables.
  // The rest are 0 with the GIL.
  int longer_header;              // Bytes by which every object's header is longer.
  int bytecodes, bytecode_index;  // A code object's copies for each thread, and a frame's choice.
};
constexpr std::array<Layout, 4> kLayouts{{
    {9, 24, -1, 24, 32, 104, 1, 104, 48, 72, 0, 0, 0},
    {10, 24, -1, 24, 32, 96, 2, 104, 48, 72, 0, 0, 0},
    {11, 56, 8, 48, 32, 56, 0, 112, 48, 72, 304, 68, 72},
    {12, 56, 0, 8, 0, 56, 0, 112, 40, 56, 240, 64, 72},
}};

// From 3.13, _PyRuntime begins with the offsets of this very build (_Py_DebugOffsets). That table
// itself changes with each minor version, so these say which of its words hold what.
struct Published {
  int minor;
  int current_frame, datastack_chunk;  // Of PyThreadState.
  int frame;     // A frame's `previous`; `executable`, `instr_ptr` and `localsplus` follow.
  int filename;  // Of a code object.
  // Without the GIL: a code object's `co_tlbc` and a frame's `tlbc_index`; 0 if not known.
  int bytecodes, bytecode_index;
};
constexpr std::array<Published, 3> kPublished{{
    {13, 23, 26, 29, 35},
    {14, 26, 29, 32, 40, 49, 38},
    {15, 26, 32, 40, 48},
}};
constexpr int kObjectType = 8, kTypeBasicSize = 32, kStringLength = 16, kStringState = 32;
constexpr int kLocalCount = 12, kSharedCount = 16;  // Without the GIL.
constexpr int kHiddenRank = 3, kMaxDepth = 256, kMaxFrameSize = 1 << 14;

struct Interpreter {
  const Layout* layout;
  const char* (*thread_state)();
  const char* (*running_state)();  // Quicker, for a thread that has the GIL.
  int (*line_of)(const char* code, int offset);
  int (*location_of)(const char* code, int offset, int* line, int*, int*, int*);
  int (*is_finalizing)();
  const char *code_type, *string_type;
  pthread_t main_thread;
} python;

template <typename T = const char*>
T field(const char* object, int offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof(T));
  return value;
}

// A field at or after the end of an object's header, by its offset in a build with the GIL.
template <typename T = const char*>
T object_field(const char* object, int offset) {
  return field<T>(object, offset + python.layout->longer_header);
}

bool has_references(const char* object) {
  if (!python.layout->longer_header) return field<uint32_t>(object, 0) != 0;
  return field<uint32_t>(object, kLocalCount) || field<int64_t>(object, kSharedCount) >> 2;
}

// Without the GIL, the two bits that say whether it is interned have a byte to themselves.
uint8_t state_of(const char* string) {
  return python.layout->longer_header ? object_field<uint8_t>(string, kStringState + 1) << 2
                                      : field<uint8_t>(string, kStringState);
}

// Names are never removed; past these limits, new ones are empty.
std::array<char, 32 << 20> names;
size_t names_used = 1;
Name current_test = 0;

struct File {
  std::atomic<uint64_t> hash;
  Name name;
  int rank;
};
std::array<File, 1 << 16> files;
size_t file_count = 0;

struct Ranked {
  Name prefix;
  int rank;
};
std::array<Ranked, 256> ranks;
size_t rank_count = 0;

// Stores `length` characters of `width` bytes as UTF-8; a width of 0 means UTF-8 already.
Name intern(const char* text, size_t length, size_t width) {
  if (length == 0 || names_used + 4 * length >= names.size()) return 0;
  const Name name = names_used;
  for (size_t i = 0; i < length; ++i) {
    uint32_t point = 0;
    std::memcpy(&point, text + i * std::max<size_t>(width, 1), std::max<size_t>(width, 1));
    const bool escaped_byte = point >= 0xdc80 && point <= 0xdcff;
    if (width == 0 || point < 0x80 || escaped_byte) {
      names[names_used++] = static_cast<char>(point);
      continue;
    }
    int rest = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    names[names_used++] = static_cast<char>((0xff80 >> rest) | (point >> (6 * rest)));
    while (rest--) names[names_used++] = static_cast<char>(0x80 | ((point >> (6 * rest)) & 0x3f));
  }
  names[names_used++] = '\0';
  return name;
}

int rank_of(Name file) {
  size_t longest = 0;
  int rank = 0;
  for (size_t i = 0; i < rank_count; ++i) {
    const size_t length = std::strlen(text_of(ranks[i].prefix));
    if (length < longest || std::strncmp(text_of(file), text_of(ranks[i].prefix), length) != 0)
      continue;
    longest = length;
    rank = ranks[i].rank;
  }
  return rank;
}

const File* file_of(const char* code) {
  const char* string = field(code, python.layout->filename);
  if (!string || object_field(string, kObjectType) != python.string_type) return nullptr;
  const uint8_t state = state_of(string);
  const size_t length = object_field<size_t>(string, kStringLength), width = (state >> 2) & 7;
  if (length > kPage || width > 4) return nullptr;
  const char* text = string + (state & 0x40 ? python.layout->ascii_text : python.layout->wide_text);

  // By content, because the string may be freed and its address used again.
  static std::array<const File*, 1 << 10> recent;
  const File*& last = recent[mix(reinterpret_cast<uintptr_t>(string)) >> 54];
  if (const File* file = last; file && width == 1 && std::strcmp(text_of(file->name), text) == 0)
    return file;
  uint64_t hash = length;
  size_t at = 0;
  for (; at + 8 <= length * width; at += 8)
    hash = mix(hash ^ (hash >> 32) ^ field<uint64_t>(text, at));
  for (; at < length * width; ++at) hash = mix(hash ^ (hash >> 32) ^ text[at]);
  hash |= 1;
  for (size_t slot = hash >> 48;; slot = (slot + 1) % files.size()) {
    File& file = files[slot];
    if (!file.hash) {
      const Locked locked;
      if (file_count > files.size() / 2) return nullptr;
      if (!file.hash) {
        ++file_count;
        file.name = intern(text, length, width);
        file.rank = rank_of(file.name);
        file.hash = hash;
      }
    }
    if (file.hash == hash) return last = &file;
  }
}

// The ranks of code, each in the low bits of a hash of the code's address and its file name's. This
// spares reading the name of every frame's file. Both addresses are seldom used again together.
std::array<uint64_t, 1 << 12> recent_ranks;

int rank_of_code(const char* code) {
  const uint64_t hash =
      mix(reinterpret_cast<uintptr_t>(code) ^ field<uintptr_t>(code, python.layout->filename) << 20)
      << 2;
  uint64_t& recent = recent_ranks[hash >> 52];
  if (const uint64_t rank = recent ^ hash; rank <= kHiddenRank) return static_cast<int>(rank);
  const File* file = file_of(code);
  const int rank = file ? file->rank : kHiddenRank;
  recent = hash | rank;
  return rank;
}

const char* frame_of_thread(const char* thread) {
  const char* frame = thread ? field(thread, python.layout->thread_frame) : nullptr;
  return frame && python.layout->cframe_frame >= 0 ? field(frame, python.layout->cframe_frame)
                                                   : frame;
}

const char* innermost_frame() {
  // At exit the states of other threads are freed under them.
  if (python.is_finalizing() && !pthread_equal(pthread_self(), python.main_thread)) return nullptr;
  return frame_of_thread(python.thread_state());
}

// Null for the interpreter's own frames, and for code that is being destroyed.
const char* code_of(const char* frame) {
  const auto untagged = field<uintptr_t>(frame, python.layout->code) & ~uintptr_t{3};
  const auto* code = reinterpret_cast<const char*>(untagged);
  return code && object_field(code, kObjectType) == python.code_type && has_references(code)
             ? code
             : nullptr;
}

ptrdiff_t instruction_of(const char* frame) {
  const Layout& layout = *python.layout;
  const char* code = code_of(frame);
  if (layout.bytecodes) {
    const int copy = field<int>(frame, layout.bytecode_index);
    return field(frame, layout.instruction) - field(field(code, layout.bytecodes), 8 + 8 * copy);
  }
  return layout.index_scale ? field<int>(frame, layout.instruction) * layout.index_scale
                            : field(frame, layout.instruction) - code -
                                  field<ptrdiff_t>(python.code_type, kTypeBasicSize);
}

int line_of(const char* frame) {
  const auto offset = static_cast<int>(instruction_of(frame));
  if (!python.layout->bytecodes) return std::max(python.line_of(code_of(frame), offset), 0);
  // This one reads only the table of lines, which no other thread changes.
  int line = 0, other = 0;
  python.location_of(code_of(frame), offset, &line, &other, &other, &other);
  return std::max(line, 0);
}

uint64_t hash_of_instruction(const char* frame) {
  const Layout& layout = *python.layout;
  return mix(mix(field<uintptr_t>(frame, layout.code)) >> 8 ^
             field<uint32_t>(frame, layout.instruction));
}

// A destructor frees many blocks at one instruction, and finding a line means reading a table.
int recent_line_of(const char* frame) {
  static constinit thread_local uint64_t last_key = 0;
  static constinit thread_local int last_line = 0;
  const uint64_t key = hash_of_instruction(frame) + tap::last_call_tick;
  if (std::exchange(last_key, key) != key) last_line = line_of(frame);
  return last_line;
}

// A function's variables are dropped after its frame is unlinked, which would blame the caller.
// But that frame still lies on the frames' stack, right after the caller's.
const char* returning_frame(const char* innermost) {
  const Layout& layout = *python.layout;
  if (!layout.stack_top || !innermost) return nullptr;
  const char* top = field(python.thread_state(), layout.stack_top);
  const char* caller = innermost;
  // A call from C puts a frame in between that lies elsewhere.
  for (int tries = 0; tries < 2 && caller; ++tries, caller = field(caller, layout.previous)) {
    const char* code = code_of(caller);
    if (!code) continue;
    const int slots = field<int>(code, layout.code_slots) + field<int>(code, layout.code_slots + 8);
    const char* next = caller + layout.frame_header + slots * sizeof(void*);
    if (top - next < layout.frame_header || top - next > kMaxFrameSize) continue;
    if (field(next, layout.previous) == innermost && code_of(next) && instruction_of(next) > 0)
      return next;
  }
  return nullptr;
}

Place find_place(int depth, int below_rank) {
  Place place{.test = current_test, .step = current_step};
  if (!python.layout) return place;
  const char* best = nullptr;
  const char* innermost = innermost_frame();
  const char* returning = returning_frame(innermost);
  for (const char* frame = returning ? returning : innermost;
       frame && below_rank > 0 && depth-- > 0; frame = field(frame, python.layout->previous)) {
    const char* code = code_of(frame);
    const int rank = code ? rank_of_code(code) : kHiddenRank;
    if (rank >= below_rank) continue;
    best = frame;
    below_rank = rank;
  }
  const File* file = best ? file_of(code_of(best)) : nullptr;
  if (!file) return place;
  place.file = file->name;
  place.line = recent_line_of(best);
  if (best == returning) place.phase = Phase::kOnReturn;
  return place;
}

bool is_importer(const char* code) {
  const File* file = file_of(code);
  return file && std::string_view(text_of(file->name)).starts_with("<frozen importlib.");
}

// Null if this version is not known.
const Layout* find_layout(int minor) {
  if (const auto* known = std::ranges::find(kLayouts, minor, &Layout::minor);
      known != kLayouts.end())
    return known;
  const auto* words = std::ranges::find(kPublished, minor, &Published::minor);
  const char* table = nullptr;
  if (words == kPublished.end() || !look_up(table, "_PyRuntime") ||
      std::memcmp(table, "xdebugpy", 8) != 0)
    return nullptr;
  const auto word = [&](int index) { return static_cast<int>(field<uint64_t>(table, 8 * index)); };
  // What is not published has stayed as it was in 3.12.
  static Layout layout = kLayouts.back();
  layout.minor = minor;
  layout.thread_frame = word(words->current_frame);
  layout.cframe_frame = -1;
  layout.stack_top = word(words->datastack_chunk) + 8;
  layout.previous = word(words->frame);
  layout.code = word(words->frame + 1);
  layout.instruction = word(words->frame + 2);
  layout.frame_header = word(words->frame + 3);
  layout.filename = word(words->filename);
  if (const bool is_free_threaded = word(2); is_free_threaded) {
    if (!words->bytecodes || !look_up(python.location_of, "PyCode_Addr2Location")) return nullptr;
    layout.longer_header = 16;
    for (const auto offset : {&Layout::ascii_text, &Layout::wide_text, &Layout::code_slots})
      layout.*offset = kLayouts.back().*offset + layout.longer_header;
    layout.bytecodes = word(words->bytecodes);
    layout.bytecode_index = word(words->bytecode_index);
  }
  // A pre-release may order its table otherwise. A frame's size stands before its offsets.
  return word(words->frame - 1) == layout.frame_header + 8 ? &layout : nullptr;
}

[[gnu::constructor]] void keep_lock_across_fork() {
  pthread_atfork(Locked::take, Locked::give, Locked::give);
}

}  // namespace

const char* text_of(Name name) { return &names[name]; }

Name keep_name(const char* text) {
  const Locked locked;
  return intern(text, std::min(std::strlen(text), kPage), 0);
}

const void* const* current_frame_slot() {
  const char* thread = python.layout ? python.thread_state() : nullptr;
  return thread ? reinterpret_cast<const void* const*>(thread + python.layout->thread_frame)
                : nullptr;
}

Whereabouts current_whereabouts() {
  constexpr int kNear = 12;
  const char* frame = python.layout ? innermost_frame() : nullptr;
  if (!frame) return {};
  Whereabouts found{hash_of_instruction(frame) + current_test};
  for (int depth = 0; frame && depth < kNear;
       ++depth, frame = field(frame, python.layout->previous)) {
    const char* code = code_of(frame);
    const int rank = code ? rank_of_code(code) : 1;
    if (rank == kHiddenRank && !found.is_near_user && is_importer(code)) break;
    if (rank > 0) continue;
    found = {mix(found.hash ^ found.hash >> 32) ^ hash_of_instruction(frame), true};
  }
  return found;
}

uint64_t users_instruction() {
  static constinit thread_local uintptr_t last_code = 0;
  static constinit thread_local bool is_users = false;
  const char* frame = python.layout ? frame_of_thread(python.running_state()) : nullptr;
  if (!frame) return 0;
  if (const auto now = field<uintptr_t>(frame, python.layout->code); now != last_code) {
    const char* code = code_of(frame);
    is_users = code && rank_of_code(code) == 0;
    last_code = now;
  }
  return is_users ? (hash_of_instruction(frame) + current_test) | 1 : 0;
}

bool is_importing() {
  for (const char* frame = python.layout ? innermost_frame() : nullptr; frame;
       frame = field(frame, python.layout->previous)) {
    const char* code = code_of(frame);
    const int rank = code ? rank_of_code(code) : 1;
    if (rank == 0) break;
    if (rank == kHiddenRank && is_importer(code)) return true;
  }
  return false;
}

Place current_place() {
  if (blamed_place) return *blamed_place;
  // Python stands still for as long as the binding's own code runs.
  static constinit thread_local Place last_place;
  static constinit thread_local tap::Tick last_call = 0;
  const tap::Tick call = tap::is_exiting ? 0 : tap::now().call;
  if (!call || call != last_call) last_place = find_place(kMaxDepth, kHiddenRank);
  last_call = call;
  return last_place;
}

Place current_user_place() { return find_place(1, 1); }

}  // namespace fence

using namespace fence;

int dangle_hook_lines() {
  const char* (*version)() = nullptr;
  if (!look_up(version, "Py_GetVersion") ||
      !look_up(python.thread_state, "PyGILState_GetThisThreadState") ||
      !(look_up(python.running_state, "PyThreadState_GetUnchecked") ||
        look_up(python.running_state, "_PyThreadState_UncheckedGet")) ||
      !look_up(python.line_of, "PyCode_Addr2Line") || !look_up(python.code_type, "PyCode_Type") ||
      !look_up(python.string_type, "PyUnicode_Type") ||
      !(look_up(python.is_finalizing, "Py_IsFinalizing") ||
        look_up(python.is_finalizing, "_Py_IsFinalizing")))
    return 0;
  python.main_thread = pthread_self();
  python.layout = find_layout(static_cast<int>(std::strtol(version() + 2, nullptr, 10)));
  if (!python.layout) return 0;
  const char* frame = innermost_frame();
  return frame && code_of(frame) ? line_of(frame) : 0;
}

void dangle_hook_rank(const char* prefix, int rank) {
  const Locked locked;
  if (rank_count == ranks.size()) return;
  ranks[rank_count++] = {intern(prefix, std::strlen(prefix), 0), rank};
  if (file_count == 0) return;
  recent_ranks = {};
  for (File& file : files)
    if (file.hash) file.rank = rank_of(file.name);
}

void dangle_hook_test(const char* name) { current_test = keep_name(name); }
