#include "findings/frames.h"

#include <gtest/gtest.h>

namespace dangle {
namespace {

using Frames = std::vector<std::string>;

TEST(Frames, AreReadInEachToolsForm) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"ns::Box<int, std::vector<char> >::get[abi:cxx11](int) const (m.so+0x1f)",
            "ns::Box::get|m.so|0x1f||0"},
           {"unsigned long count<int>(int*) /src/a.h:12:5", "count|||/src/a.h|12"},
           {"grow.isra.0 (/opt/env/m.so+0x2)", "grow|m.so|0x2||0"},
           {"m.so+0x3", "|m.so|0x3||0"},
           {"ns::f(Op*) Table.cpp:0:0", "ns::f||||0"},
           {"ns::f (this=0x1) at a.cpp:7", "ns::f|||a.cpp|7"},
           {"raise () from /lib/libc.so.6", "raise|libc.so.6|||0"},
           {"f(int) (a.cpp:9)", "f|||a.cpp|9"},
           {"f(int) (in /usr/lib/m.so)", "f|m.so|||0"},
           {"[just after: the function returned]", "||||0"}}) {
    const Frame frame = parse_frame(text);
    EXPECT_EQ(frame.function + '|' + frame.module + '|' + frame.offset + '|' + frame.file + '|' +
                  std::to_string(frame.line),
              expected);
  }
}

TEST(Frames, ThoseThatTellEndWherePythonCalled) {
  const Frames stack = {
      "operator delete(void*) (libstdc++.so.6+0x1)",
      "std::__new_allocator<Atom>::deallocate(Atom*) (m.so+0x2)",
      "void std::vector<Atom, std::allocator<Atom> >::_M_realloc_insert<Atom>(Atom&&) (m.so+0x3)",
      "demo::Chain::add(Atom) /src/chain.h:40:3",
      "m.so+0x4",
      "demo::Model::add(Atom) (m.so+0x5)",
      "add_atom(demo::Model&) (m.so+0x6)",
      "nanobind::detail::nb_func_vectorcall_simple(_object*) (m.so+0x7)",
      "list_sort_impl (python3.12+0x8)",
      "demo::each(nanobind::callable) (m.so+0x9)",
      "libc.so.6+0xa"};
  EXPECT_EQ(telling_frames(stack, 8),
            (Frames{"std::vector::_M_realloc_insert", "demo::Chain::add chain.h:40",
                    "demo::Model::add", "add_atom"}));
  EXPECT_EQ(telling_frames(stack, 2), (Frames{"std::vector::_M_realloc_insert", "add_atom"}));
  EXPECT_EQ(telling_functions(stack),
            (Frames{"demo::Chain::add", "demo::Model::add", "add_atom", "demo::each"}));
}

TEST(Frames, AnExtensionsOwnNamesMayLookLikeTheInterpreters) {
  EXPECT_EQ(telling_functions({"PyTree_insert (_tree.so+0x1)", "_wrap_insert (_tree.so+0x2)",
                               "__Pyx_PyObject_Call (_tree.so+0x3)",
                               "__pyx_pf_4tree_insert (_tree.so+0x4)", "PyObject_Call call.c:3"}),
            (Frames{"PyTree_insert", "_wrap_insert", "__pyx_pf_4tree_insert"}));
}

TEST(Frames, ALongNameKeepsItsEnds) {
  EXPECT_EQ(telling_frames({"demo::python::v2::Grid::~Grid() (m.so+0x1)"}, 1),
            Frames{"demo::...::Grid::~Grid"});
}

TEST(Frames, AnAddressStandsInForAMissingName) {
  EXPECT_EQ(telling_frames({"libc.so.6+0x1", "m.so+0x2", "m.so+0x3", "python3.12+0x4"}, 4),
            (Frames{"m.so+0x2", "m.so+0x3"}));
  EXPECT_EQ(telling_frames({"pybind11::cpp_function::initialize<F>(F&&) (m.so+0x2)"}, 4),
            Frames{"m.so+0x2"});
}

}  // namespace
}  // namespace dangle
