"""Traces and lowers jit(grad(f)) with cond and scan, and prints a digest of the IR."""

import hashlib
import sys
from typing import Any

import jax
import jax.numpy as jnp


def loss_of_depth(depth: int) -> Any:
    def loss(weights: Any, inputs: Any) -> Any:
        def cell(state: Any, row: Any) -> Any:
            for _ in range(depth):
                state = jnp.tanh(weights @ state + row)
            state = jax.lax.cond(state.sum() > 0, jnp.sin, jnp.cos, state)
            return state, state.mean()

        return jax.lax.scan(cell, inputs[0], inputs)[1].sum()

    return loss


digest = hashlib.sha256()
for index in range(int(sys.argv[1])):
    width = 2 + index
    shapes = [jax.ShapeDtypeStruct(shape, "float32") for shape in [(width, width), (8, width)]]
    digest.update(jax.jit(jax.grad(loss_of_depth(1 + index % 4))).lower(*shapes).as_text().encode())
print(digest.hexdigest())
