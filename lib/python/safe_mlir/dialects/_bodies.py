"""The blocks of the loops and conditionals that scf and affine have in common."""

from __future__ import annotations

from typing import Any

from .. import ir


class Loop:
    """The arguments of its block are the induction variable and then the carried values."""

    regions: ir.RegionSequence

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]

    @property
    def induction_variable(self) -> Any:
        return self.body.arguments[0]

    @property
    def inner_iter_args(self) -> Any:
        return self.body.arguments[1:]


class Conditional:
    regions: ir.RegionSequence

    def _add_blocks(self, has_else: bool) -> None:
        for region in self.regions[: 2 if has_else else 1]:
            region.blocks.append()

    @property
    def then_block(self) -> ir.Block:
        return self.regions[0].blocks[0]

    @property
    def else_block(self) -> ir.Block:
        return self.regions[1].blocks[0]
