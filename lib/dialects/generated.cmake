# The classes and enums of safe_mlir.dialects, which mlir-tblgen generates from MLIR's definitions.

find_program(SAFE_MLIR_TBLGEN mlir-tblgen HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)
set(folder "${DANGLE_SITE}/safe_mlir/dialects")
list(GET MLIR_INCLUDE_DIRS 0 definitions)
set(generated "")

# Makes _`name`_gen.py from a file under mlir/. Further arguments are mlir-tblgen's.
function(safe_mlir_generate name source)
  set(output "${folder}/_${name}_gen.py")
  add_custom_command(OUTPUT "${output}" DEPENDS "${definitions}/mlir/${source}" VERBATIM
    COMMAND "${SAFE_MLIR_TBLGEN}" ${ARGN} -I "${definitions}" "${definitions}/mlir/${source}"
            -o "${output}"
    # They are long, and an interpreter that may not write bytecode would compile them each time.
    COMMAND "${Python_EXECUTABLE}" -m py_compile "${output}")
  set(generated ${generated} "${output}" PARENT_SCOPE)
endfunction()

macro(safe_mlir_operations name dialect source)
  safe_mlir_generate(${name}_ops ${source} -gen-python-op-bindings -bind-dialect=${dialect} ${ARGN})
endmacro()

macro(safe_mlir_enums name source)
  safe_mlir_generate(${name}_enum Dialect/${source} -gen-python-enum-bindings)
endmacro()

macro(safe_mlir_dialect name source)
  safe_mlir_operations(${name} ${name} Dialect/${source})
endmacro()

# Operations that another file adds to a dialect.
macro(safe_mlir_extension_of dialect name source)
  safe_mlir_operations(${name} ${dialect} Dialect/${source} -dialect-extension=${name})
endmacro()

safe_mlir_operations(builtin builtin IR/BuiltinOps.td)
safe_mlir_dialect(affine Affine/IR/AffineOps.td)
safe_mlir_dialect(arith Arith/IR/ArithOps.td)
safe_mlir_dialect(bufferization Bufferization/IR/BufferizationOps.td)
safe_mlir_dialect(cf ControlFlow/IR/ControlFlowOps.td)
safe_mlir_dialect(func Func/IR/FuncOps.td)
safe_mlir_dialect(index Index/IR/IndexOps.td)
safe_mlir_dialect(linalg Linalg/IR/LinalgOps.td)
safe_mlir_dialect(llvm LLVMIR/LLVMOps.td)
safe_mlir_dialect(math Math/IR/MathOps.td)
safe_mlir_dialect(memref MemRef/IR/MemRefOps.td)
safe_mlir_dialect(pdl PDL/IR/PDLOps.td)
safe_mlir_dialect(scf SCF/IR/SCFOps.td)
safe_mlir_dialect(tensor Tensor/IR/TensorOps.td)
safe_mlir_dialect(transform Transform/IR/TransformOps.td)
safe_mlir_dialect(vector Vector/IR/VectorOps.td)

safe_mlir_extension_of(linalg linalg_relayout Linalg/IR/LinalgRelayoutOps.td)
safe_mlir_extension_of(linalg linalg_structured Linalg/IR/LinalgStructuredOps.td)
safe_mlir_extension_of(llvm llvm_intrinsic LLVMIR/LLVMIntrinsicOps.td)
safe_mlir_extension_of(transform bufferization_transform
                       Bufferization/TransformOps/BufferizationTransformOps.td)
safe_mlir_extension_of(transform loop_transform SCF/TransformOps/SCFTransformOps.td)
safe_mlir_extension_of(transform memref_transform MemRef/TransformOps/MemRefTransformOps.td)
safe_mlir_extension_of(transform pdl_transform Transform/PDLExtension/PDLExtensionOps.td)
safe_mlir_extension_of(transform structured_transform Linalg/TransformOps/LinalgTransformOps.td)
safe_mlir_extension_of(transform tensor_transform Tensor/TransformOps/TensorTransformOps.td)
safe_mlir_extension_of(transform vector_transform Vector/TransformOps/VectorTransformOps.td)

safe_mlir_enums(affine Affine/IR/AffineOps.td)
safe_mlir_enums(arith Arith/IR/ArithOps.td)
safe_mlir_enums(bufferization Bufferization/IR/BufferizationEnums.td)
safe_mlir_enums(index Index/IR/IndexOps.td)
safe_mlir_enums(linalg Linalg/IR/LinalgStructuredOps.td)
safe_mlir_enums(llvm LLVMIR/LLVMIntrinsicOps.td)
safe_mlir_enums(memref MemRef/IR/MemRefOps.td)
safe_mlir_enums(structured_transform Linalg/TransformOps/LinalgTransformOps.td)
safe_mlir_enums(transform Transform/IR/TransformOps.td)
safe_mlir_enums(vector Vector/IR/VectorOps.td)
safe_mlir_enums(vector_transform Vector/TransformOps/VectorTransformOps.td)

add_custom_target(safe_mlir_generated DEPENDS ${generated})
add_dependencies(safe_mlir_python safe_mlir_generated)
install(FILES ${generated} DESTINATION safe_mlir/dialects)
