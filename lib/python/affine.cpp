// Affine expressions, maps and integer sets, and the attributes that hold them.
#include "core/affine.h"

#include <numeric>

#include "core/edit.h"
#include "mlir-c/BuiltinAttributes.h"
#include "mlir-c/BuiltinTypes.h"
#include "python/elements.h"

namespace safe_mlir::python {

template <>
struct ElementTraits<MlirAffineExpr> {
  static constexpr const char* kNoun = "affine expression";
  static constexpr const char* kCastArgument = "expr";
  static constexpr const char* kCapsule = MLIR_PYTHON_CAPSULE_AFFINE_EXPR;
  static constexpr auto kPrint = mlirAffineExprPrint;
  static constexpr auto kContext = mlirAffineExprGetContext;
};

template <>
struct ElementTraits<MlirAffineMap> {
  static constexpr const char* kCapsule = MLIR_PYTHON_CAPSULE_AFFINE_MAP;
  static constexpr auto kPrint = mlirAffineMapPrint;
  static constexpr auto kContext = mlirAffineMapGetContext;
};

template <>
struct ElementTraits<MlirIntegerSet> {
  static constexpr const char* kCapsule = MLIR_PYTHON_CAPSULE_INTEGER_SET;
  static constexpr auto kPrint = mlirIntegerSetPrint;
  static constexpr auto kContext = mlirIntegerSetGetContext;
};

namespace {

namespace affine = core::affine;
using Exprs = Elements<MlirAffineExpr>;
using Maps = Elements<MlirAffineMap>;
using Sets = Elements<MlirIntegerSet>;
using PyExpr = Exprs::Contents;
using PyMap = Maps::Contents;
using PySet = Sets::Contents;

struct PyConstraint : Wrapper {
  MlirAffineExpr expression;
  bool isEquality;
};

py::handle expressionListClass;
py::handle constraintListClass;

py::handle defineListClass(const py::module_& ir, const char* name) {
  const py::handle list = reinterpret_cast<PyObject*>(&PyList_Type);
  return deriveClass(ir, name, list).release();
}

// Either may be an integer, but not both.
py::object combine(affine::Operator op, py::handle left, py::handle right) {
  const PyExpr* known = tryUnwrap<PyExpr>(left);
  core::Context& context = (known ? *known : unwrap<PyExpr>(right)).context();
  const auto convert = [&](py::handle side) {
    const PyExpr* expression = tryUnwrap<PyExpr>(side);
    return expression ? expression->in(context)
                      : mlirAffineConstantExprGet(context.raw(), toInteger(side));
  };
  return Exprs::downcast(context, affine::combine(context, op, convert(left), convert(right)));
}

py::object subtract(py::handle left, py::handle right) {
  const py::object negated = tryUnwrap<PyExpr>(right)
                                 ? combine(mlirAffineMulExprGet, right, py::int_(-1))
                                 : owned(PyNumber_Negative(right.ptr()));
  return combine(mlirAffineAddExprGet, left, negated);
}

void defineOperator(const py::module_& ir, Exprs::Class& base, py::handle binary, const char* name,
                    bool (*matches)(MlirAffineExpr), affine::Operator op, const char* factory,
                    const std::string& method) {
  const auto get = [op](py::handle left, py::handle right) { return combine(op, left, right); };
  Exprs::declareKind(ir, name, matches, binary).def_static("get", get, "lhs"_a, "rhs"_a);
  base.def_static(factory, get, "lhs"_a, "rhs"_a);
  for (const bool reflected : {false, true}) {
    if (method.empty()) break;
    base.def(((reflected ? "__r" : "__") + method + "__").c_str(),
             [op, reflected](py::handle self, py::handle other) {
               unwrap<PyExpr>(self);
               return reflected ? combine(op, other, self) : combine(op, self, other);
             });
  }
}

void defineLeaf(const py::module_& ir, Exprs::Class& base, const char* name,
                bool (*matches)(MlirAffineExpr), MlirAffineExpr (*make)(MlirContext, int64_t),
                const char* factory, const char* property, int64_t (*read)(MlirAffineExpr)) {
  const auto get = [matches, make](int64_t number, py::handle argument) {
    const ResolvedContext context(argument);
    if (matches != mlirAffineExprIsAConstant) affine::count(number);
    return Exprs::downcast(*context, make(context->raw(), number));
  };
  base.def_static(factory, get, py::arg(property), "context"_a = py::none());
  Exprs::declareKind(ir, name, matches)
      .def_static("get", get, py::arg(property), "context"_a = py::none())
      .def_property_readonly(
          property, [matches, read](const PyExpr& self) { return read(self.as(matches)); });
}

void bindExpressions(const py::module_& ir) {
  auto base = Exprs::declareUniqued(ir, "AffineExpr", "An expression of dimensions and symbols.");
  defineLeaf(ir, base, "AffineConstantExpr", mlirAffineExprIsAConstant, mlirAffineConstantExprGet,
             "get_constant", "value", mlirAffineConstantExprGetValue);
  defineLeaf(ir, base, "AffineDimExpr", mlirAffineExprIsADim, mlirAffineDimExprGet, "get_dim",
             "position", mlirAffineDimExprGetPosition);
  defineLeaf(ir, base, "AffineSymbolExpr", mlirAffineExprIsASymbol, mlirAffineSymbolExprGet,
             "get_symbol", "position", mlirAffineSymbolExprGetPosition);
  auto binary = Exprs::declareKind(ir, "AffineBinaryExpr", mlirAffineExprIsABinary);
  for (const auto& [name, side] :
       {std::pair{"lhs", &mlirAffineBinaryOpExprGetLHS}, {"rhs", &mlirAffineBinaryOpExprGetRHS}}) {
    binary.def_property_readonly(name, [side](const PyExpr& self) {
      return Exprs::downcast(self.context(), side(self.as(mlirAffineExprIsABinary)));
    });
  }
  defineOperator(ir, base, binary, "AffineAddExpr", mlirAffineExprIsAAdd, mlirAffineAddExprGet,
                 "get_add", "add");
  defineOperator(ir, base, binary, "AffineMulExpr", mlirAffineExprIsAMul, mlirAffineMulExprGet,
                 "get_mul", "mul");
  defineOperator(ir, base, binary, "AffineModExpr", mlirAffineExprIsAMod, mlirAffineModExprGet,
                 "get_mod", "mod");
  defineOperator(ir, base, binary, "AffineFloorDivExpr", mlirAffineExprIsAFloorDiv,
                 mlirAffineFloorDivExprGet, "get_floor_div", "");
  defineOperator(ir, base, binary, "AffineCeilDivExpr", mlirAffineExprIsACeilDiv,
                 mlirAffineCeilDivExprGet, "get_ceil_div", "");
  base.def("__sub__", subtract)
      .def(
          "__rsub__", +[](py::handle self, py::handle other) { return subtract(other, self); })
      .def(
          "compose",
          [](const PyExpr& self, py::handle other) {
            core::Context& context = self.context();
            const auto results = affine::resultsOf(unwrap<PyMap>(other).in(context));
            return Exprs::downcast(context, affine::substitute(context, self.raw, results, {}));
          },
          "map"_a);
  expressionListClass = defineListClass(ir, "AffineExprList");
}

py::object makeMap(core::Context& context, int64_t dimensions, int64_t symbols,
                   affine::Expressions results) {
  return Maps::downcast(context, affine::map(context, dimensions, symbols, std::move(results)));
}

py::object mapOfDimensions(py::handle argument, int64_t dimensions,
                           const std::vector<int64_t>& positions) {
  const ResolvedContext context(argument);
  affine::Expressions results;
  for (const int64_t position : positions) {
    results.push_back(mlirAffineDimExprGet(context->raw(), affine::count(position)));
  }
  return makeMap(*context, dimensions, 0, std::move(results));
}

// `count` numbers, ending just below `end`.
std::vector<int64_t> lastBefore(int64_t end, int64_t count) {
  if (affine::count(count) > affine::count(end))
    throw py::value_error("number of results out of bounds");
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), end - count);
  return numbers;
}

py::object submap(const PyMap& self, const std::vector<int64_t>& positions) {
  affine::Expressions results;
  for (const int64_t position : positions) {
    if (position < 0 || position >= mlirAffineMapGetNumResults(self.raw)) {
      throw py::value_error("result position out of bounds");
    }
    results.push_back(mlirAffineMapGetResult(self.raw, position));
  }
  return makeMap(self.context(), mlirAffineMapGetNumDims(self.raw),
                 mlirAffineMapGetNumSymbols(self.raw), std::move(results));
}

py::object replaceInMap(const PyMap& self, const PyExpr& old, const PyExpr& replacement,
                        int64_t dimensions, int64_t symbols) {
  core::Context& context = self.context();
  const auto replace = [from = old.in(context), to = replacement.in(context)](MlirAffineExpr part) {
    return part.ptr == from.ptr ? to : MlirAffineExpr{};
  };
  affine::Expressions results = affine::resultsOf(self.raw);
  for (MlirAffineExpr& result : results) result = affine::substitute(context, result, replace);
  return makeMap(context, dimensions, symbols, std::move(results));
}

template <class Raw, class Result>
void defineProperties(py::class_<Uniqued<Raw>>& bound,
                      std::initializer_list<std::pair<const char*, Result (*)(Raw)>> properties) {
  for (const auto& [name, get] : properties) {
    bound.def_property_readonly(name, [get](const Uniqued<Raw>& self) { return get(self.raw); });
  }
}

void bindMapFactories(Maps::Class& map) {
  const auto noContext = "context"_a = py::none();
  map.def_static(
         "get",
         [](int64_t dimensions, int64_t symbols, py::handle results, py::handle argument) {
           const ResolvedContext context(argument);
           return makeMap(*context, dimensions, symbols, Exprs::each(results, *context));
         },
         "dim_count"_a, "symbol_count"_a, "exprs"_a, noContext)
      .def_static(
          "get_constant",
          +[](int64_t value, py::handle argument) {
            const ResolvedContext context(argument);
            return makeMap(*context, 0, 0, {mlirAffineConstantExprGet(context->raw(), value)});
          },
          "value"_a, noContext)
      .def_static(
          "get_empty", [](py::handle context) { return mapOfDimensions(context, 0, {}); },
          noContext)
      .def_static(
          "get_identity",
          +[](int64_t count, py::handle context) {
            return mapOfDimensions(context, count, lastBefore(count, count));
          },
          "n_dims"_a, noContext)
      .def_static(
          "get_minor_identity",
          [](int64_t dimensions, int64_t results, py::handle context) {
            return mapOfDimensions(context, dimensions, lastBefore(dimensions, results));
          },
          "n_dims"_a, "n_results"_a, noContext)
      .def_static(
          "get_permutation",
          +[](py::handle permutation, py::handle context) {
            const auto positions = convertEach(permutation, toInteger);
            auto sorted = positions;
            std::ranges::sort(sorted);
            if (sorted != lastBefore(sorted.size(), sorted.size())) {
              throw std::runtime_error(
                  "Invalid permutation when attempting to create an AffineMap");
            }
            return mapOfDimensions(context, positions.size(), positions);
          },
          "permutation"_a, noContext)
      .def_static(
          "compress_unused_symbols",
          +[](py::handle maps, py::handle argument) -> py::object {
            const ResolvedContext context(argument);
            py::list compressed;
            for (const MlirAffineMap one :
                 affine::compressSymbols(*context, Maps::each(maps, *context))) {
              compressed.append(Maps::downcast(*context, one));
            }
            return compressed;
          },
          "affine_maps"_a, noContext);
}

void bindMap(const py::module_& ir) {
  auto map = Maps::declareUniqued(ir, "AffineMap", "A list of affine expressions.");
  bindMapFactories(map);
  defineProperties<MlirAffineMap, intptr_t>(map, {{"n_dims", mlirAffineMapGetNumDims},
                                                  {"n_symbols", mlirAffineMapGetNumSymbols},
                                                  {"n_inputs", mlirAffineMapGetNumInputs}});
  defineProperties<MlirAffineMap, bool>(
      map, {{"is_permutation", mlirAffineMapIsPermutation},
            {"is_projected_permutation", mlirAffineMapIsProjectedPermutation}});
  map.def_property_readonly("results",
                            [](const PyMap& self) {
                              py::list results;
                              for (const MlirAffineExpr result : affine::resultsOf(self.raw)) {
                                results.append(Exprs::downcast(self.context(), result));
                              }
                              return expressionListClass(results);
                            })
      .def(
          "get_submap",
          [](const PyMap& self, py::handle positions) {
            return submap(self, convertEach(positions, toInteger));
          },
          "result_positions"_a)
      .def(
          "get_major_submap",
          +[](const PyMap& self, int64_t count) { return submap(self, lastBefore(count, count)); },
          "n_results"_a)
      .def(
          "get_minor_submap",
          +[](const PyMap& self, int64_t count) {
            return submap(self, lastBefore(mlirAffineMapGetNumResults(self.raw), count));
          },
          "n_results"_a)
      .def("replace", replaceInMap, "expr"_a, "replacement"_a, "n_result_dims"_a,
           "n_result_syms"_a);
}

py::object replaceInSet(const PySet& self, py::handle dimensions, py::handle symbols,
                        int64_t dimensionCount, int64_t symbolCount) {
  core::Context& context = self.context();
  const auto forDimensions = Exprs::each(dimensions, context);
  const auto forSymbols = Exprs::each(symbols, context);
  if (std::ssize(forDimensions) != mlirIntegerSetGetNumDims(self.raw) ||
      std::ssize(forSymbols) != mlirIntegerSetGetNumSymbols(self.raw)) {
    throw py::value_error("Expected one replacement for each dimension and each symbol");
  }
  affine::Expressions constraints;
  std::vector<bool> flags;
  for (intptr_t i = 0; i < mlirIntegerSetGetNumConstraints(self.raw); ++i) {
    constraints.push_back(affine::substitute(context, mlirIntegerSetGetConstraint(self.raw, i),
                                             forDimensions, forSymbols));
    flags.push_back(mlirIntegerSetIsConstraintEq(self.raw, i));
  }
  return Sets::downcast(context,
                        affine::set(context, dimensionCount, symbolCount, constraints, flags));
}

void bindSet(const py::module_& ir) {
  declare<PyConstraint>(ir, "IntegerSetConstraint", "An expression that is 0, or at least 0.")
      .def_property_readonly("is_eq", [](const PyConstraint& self) { return self.isEquality; })
      .def_property_readonly("expr", [](const PyConstraint& self) {
        return Exprs::downcast(*ResolvedContext(self.keeps), self.expression);
      });
  constraintListClass = defineListClass(ir, "IntegerSetConstraintList");

  auto set = Sets::declareUniqued(ir, "IntegerSet", "The points that satisfy affine constraints.");
  defineProperties<MlirIntegerSet, intptr_t>(
      set, {{"n_dims", mlirIntegerSetGetNumDims},
            {"n_symbols", mlirIntegerSetGetNumSymbols},
            {"n_inputs", mlirIntegerSetGetNumInputs},
            {"n_equalities", mlirIntegerSetGetNumEqualities},
            {"n_inequalities", mlirIntegerSetGetNumInequalities}});
  defineProperties<MlirIntegerSet, bool>(set,
                                         {{"is_canonical_empty", mlirIntegerSetIsCanonicalEmpty}});
  set.def_static(
         "get",
         [](int64_t dimensions, int64_t symbols, py::handle constraints, py::handle flags,
            py::handle argument) {
           const ResolvedContext context(argument);
           const auto isTrue = [](py::handle flag) -> bool {
             return py::bool_(py::reinterpret_borrow<py::object>(flag));
           };
           return Sets::downcast(*context, affine::set(*context, dimensions, symbols,
                                                       Exprs::each(constraints, *context),
                                                       convertEach(flags, isTrue)));
         },
         "num_dims"_a, "num_symbols"_a, "exprs"_a, "eq_flags"_a, "context"_a = py::none())
      .def_static(
          "get_empty",
          [](int64_t dimensions, int64_t symbols, py::handle argument) {
            const ResolvedContext context(argument);
            return Sets::downcast(*context,
                                  mlirIntegerSetEmptyGet(context->raw(), affine::count(dimensions),
                                                         affine::count(symbols)));
          },
          "num_dims"_a, "num_symbols"_a, "context"_a = py::none())
      .def("get_replaced", replaceInSet, "dim_exprs"_a, "symbol_exprs"_a, "num_result_dims"_a,
           "num_result_symbols"_a)
      .def_property_readonly("constraints", [](const PySet& self) {
        py::list constraints;
        for (intptr_t i = 0; i < mlirIntegerSetGetNumConstraints(self.raw); ++i) {
          constraints.append(make(PyConstraint{{self.keeps},
                                               mlirIntegerSetGetConstraint(self.raw, i),
                                               mlirIntegerSetIsConstraintEq(self.raw, i)}));
        }
        return constraintListClass(constraints);
      });
}

template <class Raw>
void defineHolder(const py::module_& ir, const char* name, bool (*matches)(MlirAttribute),
                  MlirTypeID id, const char* argument, MlirAttribute (*get)(Raw),
                  Raw (*value)(MlirAttribute)) {
  Attributes::declareKind(ir, name, matches, id)
      .def_static(
          "get", [get](const Uniqued<Raw>& held) { return wrap(held.context(), get(held.raw)); },
          py::arg(argument))
      .def_property_readonly("value", [matches, value](const PyAttribute& self) {
        return Elements<Raw>::downcast(self.context(), value(self.as(matches)));
      });
}

py::object stridesAndOffset(const PyType& self) {
  const MlirType type = self.as(mlirTypeIsAMemRef);
  const MlirAttribute layout = mlirMemRefTypeGetLayout(type);
  // MLIR would simplify any other map first, and divides by whatever that gives.
  const bool isPlain =
      mlirAttributeIsAStridedLayout(layout) ||
      (mlirAttributeIsAAffineMap(layout) &&
       std::ranges::all_of(affine::resultsOf(mlirAffineMapAttrGetValue(layout)), affine::isLinear));
  std::vector<int64_t> strides(mlirShapedTypeGetRank(type));
  int64_t offset = 0;
  if (!isPlain || mlirLogicalResultIsFailure(
                      mlirMemRefTypeGetStridesAndOffset(type, strides.data(), &offset))) {
    throw py::value_error("the layout has no strides and offset");
  }
  return py::make_tuple(strides, offset);
}

}  // namespace

void bindAffine(py::module_& ir) {
  bindExpressions(ir);
  bindMap(ir);
  bindSet(ir);
  defineHolder(ir, "AffineMapAttr", mlirAttributeIsAAffineMap, mlirAffineMapAttrGetTypeID(),
               "affine_map", mlirAffineMapAttrGet, mlirAffineMapAttrGetValue);
  defineHolder(ir, "IntegerSetAttr", mlirAttributeIsAIntegerSet, mlirIntegerSetAttrGetTypeID(),
               "integer_set", mlirIntegerSetAttrGet, mlirIntegerSetAttrGetValue);
  py::reinterpret_borrow<Types::Class>(ir.attr("MemRefType"))
      .def("get_strides_and_offset", stridesAndOffset)
      .def_property_readonly("affine_map", [](const PyType& self) {
        return Maps::downcast(self.context(),
                              mlirMemRefTypeGetAffineMap(self.as(mlirTypeIsAMemRef)));
      });
}

}  // namespace safe_mlir::python
