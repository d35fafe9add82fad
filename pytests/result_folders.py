"""Writes result folders in the stored format, as input for report, merge and accept."""

import json
import math
import random

SCRIPT = """\
from mlir import ir

context = ir.Context()
module = ir.Module.parse("func.func private @f()", context)
block = module.body
del module
print(len(block.operations))
"""
AWKWARD = """'"></script></pre><img class=planted> ]]> &amp; é | *a* `b` [c](d) {0}"""
KINDS = ["use-after-free", "double-free", "uninitialized", "stale-handle", "leak", "abort", "crash"]
HANDLES = [
    *("Attribute", "Block", "Context", "Engine", "InsertionPoint", "Location", "Module", "OpView"),
    *("OperandList", "Operation", "PassManager", "Region", "SymbolTable", "Type", "Value"),
]
DEATHS = [
    *("alive", "context dropped", "erased", "invalidated"),
    *("module dropped", "parent erased", "pass", "symbol erased"),
]


def site(line, script=SCRIPT, frames=("mlirBlockGetFirstOperation", "PyObject_Size")):
    source = script.splitlines()[line - 1]
    return {"file": "repro.py", "line": line, "source": source, "frames": list(frames)}


def write_finding(out, id, script=SCRIPT, log="", **fields):
    """Holds only what the interface requires, unless `fields` adds to it."""
    folder = out / "findings" / id
    folder.mkdir(parents=True)
    finding = {
        "format": 1,
        "id": id,
        "title": f"Title of {id}",
        "kind": "use-after-free",
        "verdict": "bug",
        "hits": 1,
        "reproduced": {"runs": 3, "failures": 3},
        "sites": {"allocated": site(4), "freed": site(6), "used": site(7)},
    }
    (folder / "finding.json").write_text(json.dumps(finding | fields))
    for name, text in {"repro.py": script, "log.txt": log}.items():
        if text:
            (folder / name).write_bytes(text.encode(errors="surrogateescape"))


def write_summary(out, **fields):
    out.mkdir(parents=True, exist_ok=True)
    summary = {"format": 1, "programs": 1200, "steps": 9000, "cpu_seconds": 20, "findings": []}
    (out / "summary.json").write_text(json.dumps(summary | fields))


def write_large_run(out, count):
    """A day's campaign with `count` findings, deep stacks, long logs and a full grid."""
    choose = random.Random(1)
    frames = [
        f"mlir::detail::Walker<mlir::Block *>::step{n}() libMLIR.so+0x1f30" for n in range(20)
    ]
    roles = {"allocated": 4, "freed": 6, "used": 7}
    for number in range(count):
        handle, death = choose.choice(HANDLES), choose.choice(DEATHS[1:])
        write_finding(
            out,
            f"{handle}-after-{death}-{number:08x}".lower().replace(" ", "-"),
            title=f"{handle} is used after: {death}",
            detail="read of 8 bytes in a freed block of 104",
            kind=choose.choice(KINDS),
            verdict=choose.choice(["bug", "misuse"]),
            status=choose.choice(["new", "new", "still-failing", "fixed", "back-again"]),
            known=choose.choice(["", "", "", "reported upstream"]),
            hits=int(10 ** choose.uniform(0, 5)),
            reproduced={"runs": 5, "failures": choose.choice([5] * 9 + [3])},
            sites={role: site(line, frames=frames) for role, line in roles.items()},
            log="\n".join(frames * 3),
        )
    write_summary(
        out,
        python="/opt/env/bin/python",
        package="mlir",
        contract="upstream",
        programs=86_400_000,
        steps=1_400_000_000,
        seconds=86400,
        cpu_seconds=170_000,
        timeline=[
            {
                "seconds": seconds,
                "coverage": int(400 * math.log(seconds)),
                "findings": int(count * (seconds / 86400) ** 0.3),
            }
            for seconds in range(60, 86401, 60)
        ],
        grid=[
            [handle, death, f"use_{use}", int(10 ** choose.uniform(-0.7, 5))]
            for index, handle in enumerate(HANDLES)
            for death in DEATHS
            if choose.random() < 0.85
            for use in range(40 - 2 * index)
        ],
        api_reached=[f"ir.Operation.method_{n}" for n in range(300)],
        api_not_reached=[f"ir.Block.method_{n}" for n in range(40)],
        switched_off={"clear_live_operations": "Context._clear_live_operations"},
    )


def write_mixed_run(out):
    """One finding of each standing, and a flaky one that came back."""
    write_finding(out, "fresh", hits=40)
    flaky = {"runs": 3, "failures": 2}
    write_finding(out, "returned", kind="abort", status="back-again", reproduced=flaky)
    write_finding(out, "erased", verdict="misuse", sites={"used": site(7, frames=["eraseFrame"])})
    write_finding(out, "listed", known="reported upstream")
    write_finding(out, "gone", kind="leak", status="fixed")
    write_summary(out, package="mlir", contract="upstream")


def write_awkward_finding(out):
    """Markup and control characters in every field, and bytes that are not UTF-8 in its files."""
    text = AWKWARD + "\x1b[2J\x00\ufffe"
    where = {"file": text, "line": 1, "source": text, "frames": [text], "test": text}
    write_finding(
        out,
        "awkward",
        script=f"# {text}\udcff\n```\n<b>bold</b>\n",
        log=text + "\udcff",
        sites={"used": where},
        **dict.fromkeys(["title", "cause", "detail", "detector", "target"], text),
    )
