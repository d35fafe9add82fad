"""Maps, sets and a loop nest."""

import mlir.extras.types as T
from mlir.dialects import affine, arith, func
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        d0, d1, s0 = AffineDimExpr.get(0), AffineExpr.get_dim(1), AffineSymbolExpr.get(0)
        tiled = AffineMap.get(2, 1, [AffineExpr.get_floor_div(d0, 4) + s0 * 2, (d1 - 1) % 3])
        print(tiled, tiled.n_inputs, [str(e) for e in tiled.results], tiled.get_submap([1]))
        print(tiled.replace(s0, AffineConstantExpr.get(5), 2, 0), (d0 + d1).compose(tiled))
        print(
            AffineMap.get_permutation([2, 0, 1]).is_permutation, AffineMap.get_minor_identity(3, 2)
        )
        print(
            AffineMap.compress_unused_symbols(
                [AffineMap.get(1, 3, [AffineSymbolExpr.get(2)])], Context.current
            )
        )
        print(
            AffineAddExpr(d0 + 2).rhs, 7 - d0, tiled.get_major_submap(1), tiled.get_minor_submap(1)
        )
        region = IntegerSet.get(2, 1, [d0 - d1, s0 - 4], [True, False])
        print(region, region.n_equalities, [(str(c.expr), c.is_eq) for c in region.constraints])
        print(
            region.get_replaced([d1, d0], [s0 * 2], 2, 1),
            IntegerSet.get_empty(1, 0).is_canonical_empty,
        )

        @func.func(T.memref(8, 8, T.f32()), T.index())
        def trace(matrix, n):
            zero = arith.constant(T.f32(), 0.0)
            loop = affine.AffineForOp(0, n, 2, [zero])
            with InsertionPoint(loop.body):
                diagonal = AffineMap.get(1, 0, [d0, d0])
                element = affine.load(T.f32(), matrix, [loop.induction_variable], diagonal)
                for j in affine.for_(1, 4):
                    at = affine.apply(AffineMap.get(1, 0, [d0 * 2]), [j])
                    affine.store(element, matrix, [at], diagonal)
                    affine.yield_([])
                affine.AffineYieldOp([arith.addf(element, loop.inner_iter_args[0])])
            return loop.result

    module.operation.verify()
    print(module)
