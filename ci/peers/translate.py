"""Turns a baseline's trace into a dangle program, so that one rule names the causes of both."""

from __future__ import annotations

from .baseline.steps import Step

# The baselines' 28 actions, which choose by the class of an operand, as dangle's typed ones.
SAFE_ACTIONS = """context.new peer.parse block.create module.operation module.child block.child
    op.child op.parent value.owner peer.argument_owner block.owner region.owner op.result
    op.operand peer.region module.body region.block block.iterate region.iterate value.iterate
    next.op next.block next.use point.at_end point.before collect module.print block.print
    value.print op.print op.verify""".split()  # noqa: SIM905
UNSAFE_ACTIONS = """location.unknown peer.i32 op.create peer.create_user op.clone point.insert
    block.append op.move op.detach op.erase peer.set_operand peer.run_pass context.clear
    context.from_capsule module.from_capsule op.from_capsule value.from_capsule
    drop""".split()  # noqa: SIM905

# By action, or by action and kind of first operand. {0} and {1} are operands, {i} and {j} the
# positions taken in sequences, and {out} the result. {t} and {u} last only for the step.
_CREATE = "{t} = location.unknown context={0}; {u} = peer.i32 context={0}; {out} = "
_LINES = {
    "new_context": "{out} = context.new",
    "parse_module": "{out} = peer.parse context={0} source={i}",
    "create_op": _CREATE + "op.create location={t} type={u}",
    "create_user": _CREATE + "peer.create_user location={t} type={u} value={1}",
    "create_block": "{out} = block.create region={0}",
    "clone": "{out} = op.clone op={0}",
    "module_op": "{out} = module.operation module={0}",
    "get_child module": "{out} = module.child module={0} index={i}",
    "get_child block": "{out} = block.child block={0} index={i}",
    "get_child op": "{t} = peer.region op={0} index={i}; {u} = region.block region={t}; "
    "{out} = block.child block={u} index={j}",
    "get_parent op": "{out} = op.parent op={0}",
    "get_parent value": "{out} = value.owner value={0}",
    "get_parent block": "{out} = block.owner block={0}",
    "get_parent region": "{out} = region.owner region={0}",
    "argument_owner": "{out} = peer.argument_owner value={0}",
    "get_result": "{out} = op.result op={0}",
    "get_operand": "{out} = op.operand op={0} index={i}",
    "get_region": "{out} = peer.region op={0} index={i}",
    "get_block module": "{out} = module.body module={0}",
    "get_block region": "{out} = region.block region={0} index={i}",
    "make_iterator": "{out} = {kind}.iterate {kind}={0}",
    "step_iterator ops": "{out} = next.op cursor={0}",
    "step_iterator blocks": "{out} = next.block cursor={0}",
    "step_iterator uses": "next.use cursor={0}",
    "insertion_point block": "{out} = point.at_end block={0}",
    "insertion_point op": "{out} = point.before op={0}",
    "insert": "point.insert point={0} op={1}",
    "append": "block.append block={0} op={1}",
    "move": "op.move op={0} anchor={1} side={side}",
    "detach": "op.detach op={0}; {out} = op.from_capsule op={0}",
    "erase": "op.erase op={0}",
    "set_operand": "peer.set_operand op={1} value={0}",  # Python evaluates the value first.
    "run_pass": "peer.run_pass module={0} pipeline={i}",
    "clear_live": "context.clear context={0}",
    "capsule": "{out} = {kind}.from_capsule {kind}={0}",
    "drop": "drop value=v{dropped}",
    "collect": "collect",
    "show": "{kind}.print {kind}={0}",
    "verify": "op.verify op={0}",
}
_KINDS = {
    "Context": "context",
    "_BaseContext": "context",
    "Module": "module",
    "Block": "block",
    "Region": "region",
    "Value": "value",
    "OpResult": "value",
    "BlockArgument": "value",
    "OperationIterator": "ops",
    "BlockIterator": "blocks",
    "OpOperandIterator": "uses",
}


def _lines(step: Step, number: int) -> list[str]:
    kind = _KINDS.get(step.uses[0][1], "op") if step.uses else ""
    name = step.name
    if name == "create_op" and len(step.uses) == 2:
        name = "create_user"
    if (name, kind, step.result_class) == ("get_parent", "value", "Block"):
        name = "argument_owner"
    template = _LINES.get(f"{name} {kind}") or _LINES.get(name, "")
    if name == "detach" and step.result is None:
        template = template.partition(";")[0]
    if "{t}" in template:
        template += "; drop value={u}; drop value={t}"
    items = [item if item < 3 else -1 for item in step.items] or [0]
    try:
        text = template.format(
            *(f"v{slot}" for slot, _ in step.uses),
            out=f"unused{number}" if step.result is None else f"v{step.result}",
            t=f"t{number}",
            u=f"u{number}",
            kind=kind,
            i=items[0],
            j=items[-1],
            side="after" if step.c & 1 else "before",
            dropped=step.dropped,
        )
    except IndexError:
        return []  # The pool had no operand for it.
    return text.split("; ") if text else []


def translate(steps: list[Step]) -> str:
    lines = ["dangle-program 1", "v0 = context.new", "v1 = peer.parse context=v0 source=0"]
    for number, step in enumerate(steps):
        lines += _lines(step, number)
    return "\n".join(lines) + "\n"
