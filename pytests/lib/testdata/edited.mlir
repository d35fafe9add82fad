func.func @integers(%a: i32, %b: i64, %v: vector<4xi32>) -> (i32, i1, vector<4xi32>) {
  %c = arith.constant 7 : i32
  %z = arith.constant dense<[0, 1, -1, 2]> : vector<4xi32>
  %0 = arith.addi %a, %c overflow<nsw> : i32
  %1 = arith.muli %0, %c overflow<nuw> : i32
  %2 = arith.divsi %1, %c : i32
  %3 = arith.remui %2, %c : i32
  %4 = arith.shli %3, %c : i32
  %5 = arith.trunci %b : i64 to i32
  %6 = arith.extsi %4 : i32 to i64
  %7 = arith.cmpi slt, %6, %b : i64
  %8 = arith.select %7, %5, %c : i32
  %9:2 = arith.addui_extended %8, %c : i32, i1
  %10 = arith.index_cast %9#0 : i32 to index
  %11 = arith.index_cast %10 : index to i32
  %12 = arith.ceildivsi %v, %z : vector<4xi32>
  %13 = arith.xori %12, %z : vector<4xi32>
  return %11, %9#1, %13 : i32, i1, vector<4xi32>
}
// -----
func.func @floats(%x: f32, %n: i32, %t: tensor<2xf32>) -> (f64, i1, tensor<2xf32>, i32) {
  %c = arith.constant 2.5 : f32
  %d = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
  %0 = arith.addf %x, %c fastmath<fast> : f32
  %1 = arith.negf %0 : f32
  %2 = math.sqrt %c fastmath<nnan> : f32
  %3 = math.fma %1, %2, %c : f32
  %4 = math.fpowi %3, %n : f32, i32
  %5 = math.powf %c, %2 : f32
  %6 = arith.maximumf %4, %5 : f32
  %7 = arith.truncf %6 to_nearest_even : f32 to f16
  %8 = arith.extf %7 : f16 to f64
  %9 = arith.cmpf olt, %5, %c : f32
  %10 = arith.divf %t, %d : tensor<2xf32>
  %11 = math.exp %10 : tensor<2xf32>
  %12 = arith.bitcast %c : f32 to i32
  %13 = math.ctlz %12 : i32
  %14 = arith.fptosi %c : f32 to i32
  %15 = math.ipowi %13, %14 : i32
  return %8, %9, %11, %15 : f64, i1, tensor<2xf32>, i32
}
// -----
func.func private @callee(i32 {my.tag}) -> (i32, f32)
func.func @branches(%a: i32, %flag: i1) -> i32 {
  %f = func.constant @callee : (i32) -> (i32, f32)
  %true = arith.constant true
  %0:2 = call @callee(%a) : (i32) -> (i32, f32)
  %1:2 = call_indirect %f(%0#0) : (i32) -> (i32, f32)
  cf.assert %flag, "no"
  cf.cond_br %flag weights([1, 3]), ^left(%a : i32), ^right
^left(%x: i32):
  cf.switch %x : i32, [default: ^right, 1: ^end(%x : i32), 7: ^left(%1#0 : i32)]
^right:
  cf.cond_br %true, ^on, ^end(%a : i32)
^on:
  cf.br ^end(%0#0 : i32)
^end(%y: i32):
  return %y : i32
}
// -----
func.func @loops(%n: index, %x: f32, %flag: i1, %m: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f32 {
    %1 = scf.if %flag -> f32 {
      %2 = arith.addf %s, %x : f32
      scf.yield %2 : f32
    } else {
      scf.yield %s : f32
    }
    scf.yield %1 : f32
  }
  %3 = scf.while (%w = %0) : (f32) -> f32 {
    scf.condition(%flag) %w : f32
  } do {
  ^bb0(%u: f32):
    memref.store %u, %m[%c0] : memref<?xf32>
    scf.yield %u : f32
  }
  %4 = scf.index_switch %n -> f32
  case 2 {
    scf.yield %x : f32
  }
  default {
    %5 = scf.execute_region -> f32 {
      scf.yield %3 : f32
    }
    scf.yield %5 : f32
  }
  return %4 : f32
}
// -----
func.func @parallel(%n: index, %x: f32, %t: tensor<8xf32>) -> (f32, tensor<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c1) step (%c1, %c1) init (%x) -> f32 {
    scf.reduce(%x : f32) {
    ^bb0(%l: f32, %r: f32):
      %1 = arith.addf %l, %r : f32
      scf.reduce.return %1 : f32
    }
  }
  %2 = scf.forall (%i, %j) in (4, %n) shared_outs(%o = %t) -> tensor<8xf32> {
    %3 = tensor.extract_slice %t[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %3 into %o[%j] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return %0, %2 : f32, tensor<8xf32>
}
// -----
func.func @affine(%m: memref<8x?xf32>, %n: index, %x: f32) -> (f32, index) {
  %c2 = arith.constant 2 : index
  %0 = affine.for %i = max affine_map<()[s] -> (0, s - 4)>()[%n] to 8 step 2 iter_args(%s = %x) -> f32 {
    %1 = affine.apply affine_map<(d)[s] -> (d floordiv 2 + s)>(%i)[%c2]
    %2 = affine.load %m[%i, %1 + 1] : memref<8x?xf32>
    %3 = affine.if affine_set<(d)[s] : (d - 2 >= 0, s - d == 0)>(%i)[%n] -> f32 {
      affine.store %s, %m[%i, symbol(%n)] : memref<8x?xf32>
      affine.yield %2 : f32
    } else {
      affine.yield %s : f32
    }
    affine.prefetch %m[%i, %i], read, locality<2>, data : memref<8x?xf32>
    affine.yield %3 : f32
  }
  %4 = affine.parallel (%i, %j) = (0, 0) to (4, symbol(%n)) reduce ("addf") -> f32 {
    %5 = affine.vector_load %m[%i, %j] : memref<8x?xf32>, vector<2xf32>
    affine.vector_store %5, %m[%j, %i] : memref<8x?xf32>, vector<2xf32>
    affine.yield %0 : f32
  }
  %6 = affine.min affine_map<(d)[s] -> (d, s, 4)>(%n)[%c2]
  %7:2 = affine.delinearize_index %6 into (4, %n) : index, index
  %8 = affine.linearize_index [%7#0, %7#1] by (4, 8) : index
  return %4, %8 : f32, index
}
// -----
memref.global "private" constant @table : memref<4xi32> = dense<[1, 2, 3, 4]>
func.func @buffers(%n: index, %x: i32) -> (i32, index, memref<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %g = memref.get_global @table : memref<4xi32>
  %0 = memref.alloc(%c4) {alignment = 16} : memref<?x4xi32>
  %1 = memref.alloca() : memref<4x4xi32>
  %2 = memref.cast %1 : memref<4x4xi32> to memref<?x4xi32>
  memref.copy %2, %0 : memref<?x4xi32> to memref<?x4xi32>
  %3 = memref.subview %1[%n, 0] [1, 4] [1, 1] : memref<4x4xi32> to memref<4xi32, strided<[1], offset: ?>>
  %4 = memref.collapse_shape %1 [[0, 1]] : memref<4x4xi32> into memref<16xi32>
  %5 = memref.expand_shape %g [[0, 1]] output_shape [2, 2] : memref<4xi32> into memref<2x2xi32>
  %6 = memref.reinterpret_cast %4 to offset: [0], sizes: [%c4], strides: [2] : memref<16xi32> to memref<?xi32, strided<[2]>>
  %7 = memref.transpose %1 (i, j) -> (j, i) : memref<4x4xi32> to memref<4x4xi32, strided<[1, 4]>>
  %8 = memref.load %3[%c0] : memref<4xi32, strided<[1], offset: ?>>
  memref.store %8, %7[%c0, %n] : memref<4x4xi32, strided<[1, 4]>>
  %9 = memref.atomic_rmw addi %x, %4[%n] : (i32, memref<16xi32>) -> i32
  %10 = memref.dim %6, %c0 : memref<?xi32, strided<[2]>>
  %11:4 = memref.extract_strided_metadata %3 : memref<4xi32, strided<[1], offset: ?>> -> memref<i32>, index, index, index
  %12 = memref.generic_atomic_rmw %4[%11#1] : memref<16xi32> {
  ^bb0(%old: i32):
    memref.atomic_yield %9 : i32
  }
  memref.dealloc %0 : memref<?x4xi32>
  return %12, %10, %5 : i32, index, memref<2x2xi32>
}
// -----
func.func @tensors(%n: index, %x: f32, %t: tensor<4x?xf32>) -> (f32, index, tensor<?xf32>, tensor<6x?xf32>) {
  %c1 = arith.constant 1 : index
  %k = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = tensor.empty(%c1) : tensor<?xf32>
  %1 = tensor.from_elements %x, %x : tensor<2xf32>
  %2 = tensor.insert %x into %1[%c1] : tensor<2xf32>
  %3 = tensor.concat dim(0) %2, %k : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %4 = tensor.insert_slice %3 into %t[0, %n] [4, 1] [1, 1] : tensor<4xf32> into tensor<4x?xf32>
  %5 = tensor.pad %4 low[1, 0] high[1, %c1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<4x?xf32> to tensor<6x?xf32>
  %6 = tensor.expand_shape %3 [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %7 = tensor.collapse_shape %6 [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %8 = tensor.cast %7 : tensor<4xf32> to tensor<?xf32>
  %9 = tensor.extract %k[%c1] : tensor<2xf32>
  %10 = tensor.dim %4, %c1 : tensor<4x?xf32>
  %11 = tensor.generate %10 {
  ^bb0(%i: index):
    %12 = tensor.extract %0[%i] : tensor<?xf32>
    tensor.yield %12 : f32
  } : tensor<?xf32>
  %13 = tensor.extract %11[%n] : tensor<?xf32>
  %14 = arith.addf %9, %13 : f32
  return %14, %10, %8, %5 : f32, index, tensor<?xf32>, tensor<6x?xf32>
}
// -----
func.func @bufferization(%t: tensor<?xf32>, %n: index, %flag: i1) -> (tensor<?xf32>, i1) {
  %0 = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %1 = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
  %2 = bufferization.materialize_in_destination %1 in %0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %3 = bufferization.to_buffer %2 read_only : tensor<?xf32> to memref<?xf32>
  %4 = bufferization.clone %3 : memref<?xf32> to memref<?xf32>
  %5 = bufferization.dealloc (%3 : memref<?xf32>) if (%flag) retain (%4 : memref<?xf32>)
  %6 = bufferization.to_tensor %4 restrict : memref<?xf32> to tensor<?xf32>
  %7 = builtin.unrealized_conversion_cast %6 : tensor<?xf32> to i64
  %8 = builtin.unrealized_conversion_cast %7 : i64 to tensor<?xf32>
  return %8, %5 : tensor<?xf32>, i1
}
// -----
llvm.mlir.global internal constant @text("hi") {addr_space = 0 : i32, alignment = 1 : i64}
llvm.func @print(!llvm.ptr, ...) -> i32
llvm.func fastcc @low(%p: !llvm.ptr {llvm.noalias}, %i: i64, %x: f32) -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %0 = llvm.alloca %one x !llvm.struct<(i32, array<2 x f32>)> : (i32) -> !llvm.ptr
  %1 = llvm.getelementptr inbounds %0[0, 1, %i] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, array<2 x f32>)>
  %2 = llvm.fadd %x, %x {fastmathFlags = #llvm.fastmath<fast>} : f32
  %3 = llvm.intr.sqrt(%2) : (f32) -> f32
  llvm.store volatile %3, %1 {alignment = 4 : i64} : f32, !llvm.ptr
  %4 = llvm.load %p : !llvm.ptr -> !llvm.struct<(i32, f32)>
  %5 = llvm.insertvalue %one, %4[0] : !llvm.struct<(i32, f32)>
  %6 = llvm.extractvalue %5[0] : !llvm.struct<(i32, f32)>
  %7 = llvm.add %6, %one overflow<nsw> : i32
  %8 = llvm.icmp "slt" %7, %one : i32
  llvm.cond_br %8, ^call, ^end(%7 : i32)
^call:
  %9 = llvm.mlir.addressof @text : !llvm.ptr
  %10 = llvm.call @print(%9, %7) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
  %11 = llvm.atomicrmw add %p, %10 monotonic : !llvm.ptr, i32
  %12 = llvm.mlir.undef : vector<2xi32>
  %13 = llvm.insertelement %11, %12[%one : i32] : vector<2xi32>
  %14 = llvm.shufflevector %13, %12 [0, 3] : vector<2xi32>
  %15 = llvm.bitcast %14 : vector<2xi32> to i64
  %16 = llvm.trunc %15 : i64 to i32
  llvm.switch %16 : i32, ^end(%one : i32) [3: ^end(%10 : i32)]
^end(%r: i32):
  %17 = llvm.select %8, %r, %one : i1, i32
  llvm.return %17 : i32
}
// -----
pdl.pattern @swap : benefit(2) {
  %type = type : i32
  %types = types
  %value = operand : %type
  %values = operands
  %attribute = attribute = 3
  %root = operation "arith.addi"(%value, %values : !pdl.value, !pdl.range<value>) {"n" = %attribute} -> (%types : !pdl.range<type>)
  %result = result 0 of %root
  apply_native_constraint "holds"(%result : !pdl.value)
  rewrite %root {
    %new = operation "arith.subi"(%value : !pdl.value) -> (%type : !pdl.type)
    %all = results of %new
    replace %root with (%all : !pdl.range<value>)
  }
}
// -----
module @inner attributes {my.note = 1} {
  %a = "t.source"() : () -> i32
  %c = arith.constant 1 : i32
  %0 = arith.addi %a, %c : i32
  %1 = arith.subi %0, %c : i32
  "t.sink"(%1) : (i32) -> ()
}
// -----
func.func @structured(%a: tensor<4x8xf32>, %b: tensor<8x4xf32>, %x: f32) -> tensor<4xf32> {
  %0 = tensor.empty() : tensor<4x4xf32>
  %1 = linalg.fill ins(%x : f32) outs(%0 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x4xf32>) outs(%1 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = linalg.transpose ins(%2 : tensor<4x4xf32>) outs(%0 : tensor<4x4xf32>) permutation = [1, 0]
  %4 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<4x4xf32>) outs(%0 : tensor<4x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %i = linalg.index 1 : index
    %5 = tensor.extract %a[%i, %i] : tensor<4x8xf32>
    %6 = arith.mulf %in, %5 : f32
    linalg.yield %6 : f32
  } -> tensor<4x4xf32>
  %7 = tensor.splat %x : tensor<4xf32>
  %8 = linalg.reduce { arith.addf } ins(%4 : tensor<4x4xf32>) outs(%7 : tensor<4xf32>) dimensions = [0]
  return %8 : tensor<4xf32>
}
// -----
func.func @vectors(%m: memref<8x8xf32>, %n: index, %x: f32) -> (f32, i1) {
  %two = index.constant 2
  %at = index.divu %n, %two
  %0 = vector.transfer_read %m[%at, %two], %x {in_bounds = [true, false]} : memref<8x8xf32>, vector<2x4xf32>
  %1 = vector.transpose %0, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %2 = vector.shape_cast %1 : vector<4x2xf32> to vector<8xf32>
  %3 = vector.extract_strided_slice %2 {offsets = [2], sizes = [4], strides = [1]} : vector<8xf32> to vector<4xf32>
  %4 = vector.broadcast %x : f32 to vector<4xf32>
  %5 = vector.shuffle %3, %4 [0, 5, 2, 7] : vector<4xf32>, vector<4xf32>
  %6 = vector.insert %5, %0[1] : vector<4xf32> into vector<2x4xf32>
  vector.transfer_write %6, %m[%two, %n] : vector<2x4xf32>, memref<8x8xf32>
  %7 = vector.extract %6[0] : vector<4xf32> from vector<2x4xf32>
  %8 = vector.reduction <add>, %7 : vector<4xf32> into f32
  %9 = index.cmp ult(%at, %two)
  return %8, %9 : f32, i1
}
