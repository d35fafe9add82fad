// Dense attributes, and their traffic with Python's buffer protocol.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <span>

#include "core/edit.h"
#include "llvm/ADT/StringRef.h"
#include "mlir-c/BuiltinAttributes.h"
#include "mlir-c/BuiltinTypes.h"
#include "python/elements.h"

namespace safe_mlir::python {
namespace {

// For a splat or an array of bits, which have to be expanded to be exported.
constexpr int64_t kMaxExpandedBytes = int64_t{1} << 28;
constexpr size_t kMaxAlignment = 4096;

enum class Number { Bool, Signed, Unsigned, Float };
struct Format {
  const char* code;  // As in Python's struct module.
  Number number;
  unsigned bytes;
};
constexpr std::array kFormats{
    Format{"?", Number::Bool, 1},
    Format{"b", Number::Signed, 1},
    Format{"h", Number::Signed, 2},
    Format{"i", Number::Signed, 4},
    Format{"q", Number::Signed, 8},
    Format{"l", Number::Signed, sizeof(long)},
    Format{"B", Number::Unsigned, 1},
    Format{"H", Number::Unsigned, 2},
    Format{"I", Number::Unsigned, 4},
    Format{"Q", Number::Unsigned, 8},
    Format{"L", Number::Unsigned, sizeof(long)},
    Format{"e", Number::Float, 2},
    Format{"f", Number::Float, 4},
    Format{"d", Number::Float, 8},
};

MlirType typeOf(const Format& format, MlirContext context, bool signless) {
  if (format.number == Number::Bool) return mlirIntegerTypeGet(context, 1);
  if (format.number == Number::Float) {
    if (format.bytes == 2) return mlirF16TypeGet(context);
    return format.bytes == 4 ? mlirF32TypeGet(context) : mlirF64TypeGet(context);
  }
  if (signless) return mlirIntegerTypeGet(context, 8 * format.bytes);
  return format.number == Number::Signed ? mlirIntegerTypeSignedGet(context, 8 * format.bytes)
                                         : mlirIntegerTypeUnsignedGet(context, 8 * format.bytes);
}

const Format& formatOf(MlirType element) {
  const MlirContext context = mlirTypeGetContext(element);
  if (mlirTypeIsAIndex(element)) element = mlirIntegerTypeGet(context, 64);
  for (const Format& format : kFormats) {
    if (element.ptr == typeOf(format, context, true).ptr) return format;
    if (element.ptr == typeOf(format, context, false).ptr) return format;
  }
  throw py::buffer_error("no buffer format matches " + core::printed(mlirTypePrint, element));
}

bool isBit(MlirType type) { return mlirTypeIsAInteger(type) && mlirIntegerTypeGetWidth(type) == 1; }

// The bytes that an element takes in a buffer.
int64_t storageSize(MlirType element) {
  if (mlirTypeIsAIndex(element)) return 8;
  if (mlirTypeIsAComplex(element)) return 2 * storageSize(mlirComplexTypeGetElementType(element));
  unsigned bits = 0;
  if (mlirTypeIsAInteger(element)) bits = mlirIntegerTypeGetWidth(element);
  if (mlirTypeIsAFloat(element)) bits = mlirFloatTypeGetWidth(element);
  // MLIR trusts the padding bits of any other width to be clear.
  if (bits == 0 || bits % 8 != 0) {
    throw py::value_error("a buffer cannot hold " + core::printed(mlirTypePrint, element));
  }
  return bits / 8;
}

int64_t multiply(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) throw py::value_error("the shape is too big");
  return product;
}

std::vector<Py_ssize_t> shapeOf(MlirType type) {
  if (!(mlirTypeIsARankedTensor(type) || mlirTypeIsAVector(type) || mlirTypeIsAMemRef(type)) ||
      !mlirShapedTypeHasStaticShape(type)) {
    throw py::value_error("expected a shaped type with a static shape");
  }
  std::vector<Py_ssize_t> shape(mlirShapedTypeGetRank(type));
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = mlirShapedTypeGetDimSize(type, i);
  return shape;
}

int64_t elementCount(MlirType type) {
  int64_t count = 1;
  for (const Py_ssize_t size : shapeOf(type)) count = multiply(count, size);
  return count;
}

MlirType tensorOf(std::span<const int64_t> shape, MlirType element) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw py::value_error("a shape cannot have a negative size");
  }
  return mlirRankedTensorTypeGet(shape.size(), shape.data(), element, {});
}

class Buffer {
 public:
  explicit Buffer(py::handle exporter) {
    if (PyObject_GetBuffer(exporter.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
      throw py::error_already_set();
    }
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  std::span<const char> bytes() const {
    return {static_cast<const char*>(view_.buf), static_cast<size_t>(view_.len)};
  }
  std::vector<int64_t> shape() const { return {view_.shape, view_.shape + view_.ndim}; }

  const Format& format() const {
    llvm::StringRef code = view_.format ? view_.format : "B";
    code = code.ltrim(std::endian::native == std::endian::little ? "@=<" : "@=>");
    for (const Format& format : kFormats) {
      if (code == format.code && format.bytes == view_.itemsize) return format;
    }
    throw py::value_error("no element type matches the buffer's format: pass 'type='");
  }

 private:
  Py_buffer view_{};
};

[[noreturn]] void throwWrongSize(MlirType type) {
  throw py::value_error("the data has the wrong size for " + core::printed(mlirTypePrint, type));
}

MlirAttribute fromBuffer(const Buffer& buffer, MlirType type) {
  const std::span<const char> bytes = buffer.bytes();
  const MlirType element = mlirShapedTypeGetElementType(type);
  const int64_t count = elementCount(type);
  if (isBit(element)) {
    if (std::ssize(bytes) != count) throwWrongSize(type);
    const std::vector<int> bits(bytes.begin(), bytes.end());
    return mlirDenseElementsAttrBoolGet(type, count, bits.data());
  }
  const int64_t size = storageSize(element);
  const bool isSplat = std::ssize(bytes) == size && count > 0;
  if (!isSplat && std::ssize(bytes) != multiply(count, size)) throwWrongSize(type);
  return mlirDenseElementsAttrRawBufferGet(type, bytes.size(), bytes.data());
}

MlirAttribute fromAttributes(MlirType type, const std::vector<MlirAttribute>& elements) {
  const int64_t count = elementCount(type);
  if (std::ssize(elements) != count && (elements.size() != 1 || count == 0)) throwWrongSize(type);
  const MlirType wanted = mlirShapedTypeGetElementType(type);
  const bool isEmptyInteger = mlirTypeIsAInteger(wanted) && mlirIntegerTypeGetWidth(wanted) == 0;
  for (const MlirAttribute element : elements) {
    if (!(mlirAttributeIsAInteger(element) || mlirAttributeIsAFloat(element)) || isEmptyInteger ||
        mlirAttributeGetType(element).ptr != wanted.ptr) {
      throw py::value_error("every element must be an integer or float of the shaped type's own");
    }
  }
  return mlirDenseElementsAttrGet(type, elements.size(), elements.data());
}

py::object getFromList(const py::list& attributes, const std::optional<PyType>& type,
                       py::handle argument) {
  const std::vector<py::object> items = itemsOf(attributes);
  if (items.empty()) throw py::value_error("the list of attributes cannot be empty");
  const PyAttribute& first = unwrap<PyAttribute>(items.front());
  const ResolvedContext context(argument.is_none() ? py::handle(first.keeps) : argument);
  std::vector<MlirAttribute> elements(items.size());
  std::ranges::transform(items, elements.begin(),
                         [&](py::handle item) { return unwrap<PyAttribute>(item).in(*context); });
  const MlirType shaped = type ? type->in(*context)
                               : tensorOf(std::array{static_cast<int64_t>(items.size())},
                                          mlirAttributeGetType(first.raw));
  return wrap(*context, fromAttributes(shaped, elements));
}

py::object getFromBuffer(const py::buffer& array, bool signless, const std::optional<PyType>& type,
                         py::handle shape, py::handle argument) {
  const ResolvedContext context(argument.is_none() && type ? py::handle(type->keeps) : argument);
  const auto sizes = convertEach(shape, toInteger);
  const Buffer buffer(array);
  MlirType shaped = type ? type->in(*context) : typeOf(buffer.format(), context->raw(), signless);
  if (!mlirTypeIsAShaped(shaped)) {
    shaped = tensorOf(shape.is_none() ? buffer.shape() : sizes, shaped);
  } else if (!shape.is_none()) {
    throw py::value_error("'shape' cannot be given together with a shaped 'type'");
  }
  return wrap(*context, fromBuffer(buffer, shaped));
}

// The data is copied: Python could otherwise change or free it while MLIR reads it.
py::object getResource(const py::buffer& array, const std::string& name, const PyType& type,
                       std::optional<size_t> alignment, bool isMutable, py::handle argument) {
  if (!argument.is_none()) type.in(*ResolvedContext(argument));
  const int64_t count = elementCount(type.raw);
  const MlirType element = mlirShapedTypeGetElementType(type.raw);
  const int64_t size = isBit(element) ? 1 : storageSize(element);
  if (alignment && (!std::has_single_bit(*alignment) || *alignment > kMaxAlignment)) {
    throw py::value_error("the alignment must be a power of two, " + std::to_string(kMaxAlignment) +
                          " at most");
  }
  const size_t align =
      std::max(alignment.value_or(1), std::bit_ceil(std::min<size_t>(size, alignof(max_align_t))));
  const Buffer buffer(array);
  const std::span<const char> bytes = buffer.bytes();
  if (std::ssize(bytes) != multiply(count, size)) throwWrongSize(type.raw);
  void* copy = operator new(bytes.size(), std::align_val_t{align});
  std::ranges::copy(bytes, static_cast<char*>(copy));
  const auto release = [](void* data, const void*, size_t, size_t aligned) {
    operator delete(data, std::align_val_t{aligned});
  };
  return wrap(type.context(),
              mlirUnmanagedDenseResourceElementsAttrGet(
                  type.raw, stringRef(name), copy, bytes.size(), align, isMutable, release, copy));
}

// What an exported view points at, beyond the attribute's own storage.
struct Export {
  std::vector<Py_ssize_t> shape;
  std::vector<Py_ssize_t> strides;
  std::vector<char> expanded;
};

void fillView(py::handle self, Py_buffer& view, int flags) {
  const MlirAttribute dense = unwrap<PyAttribute>(self).as(mlirAttributeIsADenseElements);
  const MlirType type = mlirAttributeGetType(dense);
  const Format& format = formatOf(mlirShapedTypeGetElementType(type));
  const int64_t count = elementCount(type);
  const int64_t length = multiply(count, format.bytes);
  auto exported = std::make_unique<Export>(Export{shapeOf(type)});
  const size_t rank = exported->shape.size();
  if ((flags & PyBUF_WRITABLE) || rank > PyBUF_MAX_NDIM ||
      (rank > 1 && (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS)) {
    throw py::buffer_error("the buffer is read-only, in row-major order, of rank 64 at most");
  }
  exported->strides.resize(rank, format.bytes);
  for (size_t i = rank; i-- > 1;) {
    exported->strides[i - 1] = multiply(exported->strides[i], exported->shape[i]);
  }
  const auto* data = static_cast<const char*>(mlirDenseElementsAttrGetRawData(dense));
  if (format.number == Number::Bool || mlirDenseElementsAttrIsSplat(dense) || count == 0) {
    if (length > kMaxExpandedBytes) throw py::buffer_error("the attribute is too big to expand");
    exported->expanded.resize(length + 1);
    for (int64_t i = 0; i < length; ++i) {
      exported->expanded[i] = format.number == Number::Bool
                                  ? static_cast<char>(mlirDenseElementsAttrGetBoolValue(dense, i))
                                  : data[i % format.bytes];
    }
    data = exported->expanded.data();
  }
  const bool hasShape = (flags & PyBUF_ND) != 0;
  view = {.buf = const_cast<char*>(data),
          .obj = self.inc_ref().ptr(),
          .len = length,
          .itemsize = format.bytes,
          .readonly = 1,
          .ndim = hasShape ? static_cast<int>(rank) : 1,
          .format = (flags & PyBUF_FORMAT) ? const_cast<char*>(format.code) : nullptr,
          .shape = hasShape ? exported->shape.data() : nullptr,
          .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? exported->strides.data() : nullptr};
  view.internal = exported.release();
}

void defineBufferExport(py::handle bound) {
  PyBufferProcs& procedures = *asType(bound)->tp_as_buffer;
  procedures.bf_getbuffer = [](PyObject* self, Py_buffer* view, int flags) {
    view->obj = nullptr;
    try {
      fillView(self, *view, flags);
      return 0;
    } catch (const std::exception&) {
      py::detail::try_translate_exceptions();
      return -1;
    }
  };
  procedures.bf_releasebuffer = [](PyObject*, Py_buffer* view) {
    delete static_cast<Export*>(view->internal);
  };
}

int64_t denseSize(const PyAttribute& self) {
  return elementCount(mlirAttributeGetType(self.as(mlirAttributeIsADenseElements)));
}

py::object denseElement(const PyAttribute& self, intptr_t index) {
  index = core::position(index, denseSize(self));
  const MlirType element = mlirShapedTypeGetElementType(mlirAttributeGetType(self.raw));
  if (!mlirTypeIsAInteger(element) && !mlirTypeIsAIndex(element) && !mlirTypeIsAFloat(element)) {
    throw py::value_error("only integer and float elements can be read");
  }
  return wrap(self.context(), native::denseElement(self.raw, index));
}

template <class Item, class Given = Item>
void defineArray(const py::module_& ir, const std::string& name, bool (*matches)(MlirAttribute),
                 MlirAttribute (*get)(MlirContext, intptr_t, const Given*),
                 Item (*at)(MlirAttribute, intptr_t)) {
  const auto convert = [](py::handle item) -> Given {
    py::detail::make_caster<Item> caster;
    if (!caster.load(item, true)) throw py::type_error("a value does not fit the array's type");
    return static_cast<Item>(caster);
  };
  const auto create = [get, convert](py::handle values, py::handle argument) {
    const ResolvedContext context(argument);
    const auto items = convertEach(values, convert);
    return wrap(*context, get(context->raw(), items.size(), items.data()));
  };
  auto array =
      Attributes::declareKind(ir, (name + "Attr").c_str(), matches, mlirDenseArrayAttrGetTypeID());
  defineIteration(ir, array, (name + "Iterator").c_str());
  array.def_static("get", create, "values"_a, "context"_a = py::none())
      .def("__add__",
           [create](py::handle self, py::handle more) {
             return create(joined(self, more), unwrap<PyAttribute>(self).keeps);
           })
      .def("__len__",
           [matches](const PyAttribute& self) {
             return mlirDenseArrayGetNumElements(self.as(matches));
           })
      .def("__getitem__", [matches, at](const PyAttribute& self, intptr_t index) {
        return at(self.raw, core::position(index, mlirDenseArrayGetNumElements(self.as(matches))));
      });
}

}  // namespace

void bindDenseAttributes(py::module_& ir) {
  const auto noContext = "context"_a = py::none();
  auto dense = Attributes::declareKind(ir, "DenseElementsAttr", mlirAttributeIsADenseElements,
                                       mlirDenseIntOrFPElementsAttrGetTypeID());
  defineBufferExport(dense);
  dense
      .def_static("get", getFromBuffer, "array"_a, "signless"_a = true, "type"_a = py::none(),
                  "shape"_a = py::none(), noContext)
      .def_static("get", getFromList, "attrs"_a, "type"_a = py::none(), noContext)
      .def_static(
          "get_splat",
          [](const PyType& type, const PyAttribute& element) {
            return wrap(type.context(), fromAttributes(type.raw, {element.in(type.context())}));
          },
          "shaped_type"_a, "element_attr"_a)
      .def("__len__", denseSize)
      .def_property_readonly(
          "is_splat",
          [](const PyAttribute& self) {
            return mlirDenseElementsAttrIsSplat(self.as(mlirAttributeIsADenseElements));
          })
      .def("get_splat_value", [](const PyAttribute& self) {
        if (!mlirDenseElementsAttrIsSplat(self.as(mlirAttributeIsADenseElements))) {
          throw py::value_error("the attribute is not a splat");
        }
        return denseElement(self, 0);
      });
  for (const auto& [name, matches] :
       {std::pair{"DenseIntElementsAttr", &mlirAttributeIsADenseIntElements},
        {"DenseFPElementsAttr", &mlirAttributeIsADenseFPElements}}) {
    Attributes::declareKind(ir, name, matches, dense)
        .def("__getitem__", [](const PyAttribute& self, intptr_t index) -> py::object {
          return denseElement(self, index).attr("value");
        });
  }

  Attributes::declareKind(ir, "DenseResourceElementsAttr", mlirAttributeIsADenseResourceElements)
      .def_static("get_from_buffer", getResource, "array"_a, "name"_a, "type"_a,
                  "alignment"_a = py::none(), "is_mutable"_a = false, noContext);

  defineArray(ir, "DenseBoolArray", mlirAttributeIsADenseBoolArray, mlirDenseBoolArrayGet,
              mlirDenseBoolArrayGetElement);
  defineArray(ir, "DenseI8Array", mlirAttributeIsADenseI8Array, mlirDenseI8ArrayGet,
              mlirDenseI8ArrayGetElement);
  defineArray(ir, "DenseI16Array", mlirAttributeIsADenseI16Array, mlirDenseI16ArrayGet,
              mlirDenseI16ArrayGetElement);
  defineArray(ir, "DenseI32Array", mlirAttributeIsADenseI32Array, mlirDenseI32ArrayGet,
              mlirDenseI32ArrayGetElement);
  defineArray(ir, "DenseI64Array", mlirAttributeIsADenseI64Array, mlirDenseI64ArrayGet,
              mlirDenseI64ArrayGetElement);
  defineArray(ir, "DenseF32Array", mlirAttributeIsADenseF32Array, mlirDenseF32ArrayGet,
              mlirDenseF32ArrayGetElement);
  defineArray(ir, "DenseF64Array", mlirAttributeIsADenseF64Array, mlirDenseF64ArrayGet,
              mlirDenseF64ArrayGetElement);
}

}  // namespace safe_mlir::python
