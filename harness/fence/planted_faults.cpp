// Small programs for fence_test.cpp, some with a fault: planted_faults NAME BATCHED.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "fence/fence.h"

#define FENCE(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, #name))

namespace {

const auto begin_program = FENCE(dangle_fence_begin);
const auto step = FENCE(dangle_fence_step);
const auto end_program = FENCE(dangle_fence_end);
int batched = 0;

void require(bool condition) {
  if (!condition) _exit(3);
}

void touch(const void* address) { (void)*static_cast<const volatile char*>(address); }

// Allocated in step 1, freed in step 2 and read in step 3.
void read_after(void* block, void (*release)(void*), size_t offset = 0) {
  step(2);
  release(block);
  step(3);
  touch(static_cast<char*>(block) + offset);
}

long status_field(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) continue;
  status >> word;
  return std::stol(word);
}

long mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

// Ends the process if a block does not keep its content.
void churn(unsigned seed, int rounds) {
  std::vector<std::string> blocks(50);
  for (int round = 0; round < rounds; ++round) {
    std::string& block = blocks[rand_r(&seed) % blocks.size()];
    require(block.empty() || block.find_first_not_of(block[0]) == std::string::npos);
    std::string(rand_r(&seed) % (round % 16 ? 200 : 20000), static_cast<char>(round)).swap(block);
  }
}

int recurse(int depth) { return depth < 0 ? 0 : recurse(depth + 1) + 1; }

sigjmp_buf escape;
void handle_faults() {
  std::signal(SIGSEGV, [](int) { siglongjmp(escape, 1); });
}

struct alignas(256) Wide {
  char byte;
};

// NOLINTBEGIN(bugprone-*)
const std::map<std::string, void (*)()> kPrograms{
    {"malloc", [] { read_after(malloc(40), free); }},
    {"calloc", [] { read_after(calloc(5, 8), free); }},
    {"large", [] { read_after(malloc(50000), free, 45000); }},
    {"realloc", [] { read_after(malloc(40), [](void* old) { touch(realloc(old, 80)); }); }},
    {"aligned_alloc", [] { read_after(aligned_alloc(512, 512), free); }},
    {"valloc", [] { read_after(valloc(10), free); }},
    {"strdup", [] { read_after(strdup("text"), free); }},
    {"new", [] { read_after(new int, [](void* one) { delete static_cast<int*>(one); }); }},
    {"new_array",
     [] { read_after(new int[9], [](void* all) { delete[] static_cast<int*>(all); }); }},
    {"new_aligned",
     [] { read_after(new Wide, [](void* one) { delete static_cast<Wide*>(one); }); }},
    {"own_handler", [] { handle_faults(), read_after(malloc(40), free); }},
    {"in_thread", [] { std::thread([] { read_after(malloc(40), free); }).join(); }},
    {"code",
     [] {
       void* code = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
       mprotect(code, 4096, PROT_READ | PROT_EXEC);
       read_after(code, [](void* start) { munmap(start, 4096); });
     }},
    {"within_step",
     [] {
       auto** block = new char*(strdup(""));
       delete block;
       touch(*block);
     }},
    {"double_free",
     [] {
       void* block = malloc(40);
       step(2), free(block), step(3), free(block);
     }},
    {"uninitialized", [] { touch(static_cast<char**>(malloc(64))[3] + 24); }},
    {"unset_length", [] { touch(malloc(static_cast<size_t*>(malloc(64))[1] + 1)); }},
    {"null", [] { touch(nullptr); }},
    {"overflow", [] { recurse(0); }},
    {"abort", [] { std::abort(); }},
    {"handled_fault",
     [] {
       handle_faults();
       if (!sigsetjmp(escape, 1)) touch(nullptr);
     }},
    {"contracts",
     [] {
       for (size_t alignment = 8; alignment <= 65536; alignment *= 2) {
         for (const size_t size : {0, 1, 4000, 4097, 300000}) {
           void* block = nullptr;
           require(posix_memalign(&block, alignment, size) == 0);
           require(reinterpret_cast<uintptr_t>(block) % alignment == 0);
           require(malloc_usable_size(block) >= size);
           memset(block, 7, malloc_usable_size(block));
           block = realloc(block, size + 5000);
           require(size == 0 || static_cast<char*>(block)[size - 1] == 7);
           free(block);
           auto* zeroed = static_cast<char*>(calloc(size, 1));
           require(std::all_of(zeroed, zeroed + size, [](char byte) { return byte == 0; }));
           free(zeroed);
         }
       }
       require(!calloc(SIZE_MAX / 2, 4) && !reallocarray(nullptr, SIZE_MAX / 2, 4));
       require(!operator new(SIZE_MAX / 2, std::nothrow));
       try {
         operator delete(operator new(SIZE_MAX / 2));
         require(false);
       } catch (const std::bad_alloc&) {
       }
     }},
    {"threads_and_forks",
     [] {
       std::vector<std::jthread> threads(3);
       for (unsigned seed = 0; seed < 3; ++seed) threads[seed] = std::jthread(churn, seed, 4000);
       for (int round = 0; round < 10; ++round) {
         step(round);
         if (fork() == 0) churn(round, 100), _exit(0);
         int status = -1;
         require(wait(&status) > 0 && status == 0);
       }
     }},
    {"many_programs",
     [] {
       const std::string survivor(100, 's');
       long memory = 0;
       for (int program = 0; program < (batched ? 10000 : 1000); ++program) {
         if (program == 100) memory = status_field("VmRSS:");
         std::vector<std::string> blocks(20, std::string(100 + program % 7 * 900, 'x'));
         for (int index = 0; index < 20; index += 4) step(index), std::string().swap(blocks[index]);
         end_program(), begin_program(batched);
       }
       require(survivor == std::string(100, 's') && !FENCE(dangle_fence_worn)());
       require(status_field("VmRSS:") < memory + 8000 && mappings() < 200);
     }},
    {"scattered",
     [] {
       std::vector<void*> blocks(42000);
       for (void*& block : blocks) block = malloc(8);
       step(2);
       for (size_t index = 0; index < blocks.size(); index += 2) free(blocks[index]);
       step(3);
       require(mappings() < 45000 && FENCE(dangle_fence_worn)());
     }},
};
// NOLINTEND(bugprone-*)

}  // namespace

int main(int count, char** arguments) {
  require(count == 3);
  const auto program = kPrograms.at(arguments[1]);
  batched = arguments[2][0] == '1';
  begin_program(batched);
  step(1);
  program();
  end_program();
}
