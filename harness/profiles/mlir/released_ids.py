"""The cause that release 0.1 read off the three lines of a failure, under stress and repro.

Known-bug files hold ids that were made from it, so its words must stay exactly as they are.
"""

from __future__ import annotations

import contextlib
import io
import json
import re
import sys
import tokenize
from typing import Any, NamedTuple

DROP, ERASE, PASS, SYMBOL = "owner dropped", "erase", "pass", "symbol erased"
NATIVE = {
    PASS: ("PassManager::run", "mlirPassManagerRun", "OpToOpPassAdaptor::run"),
    SYMBOL: ("SymbolTable::erase", "mlirSymbolTableErase"),
    ERASE: ("PyOperation::erase",),
    DROP: ("mlirModuleDestroy", "mlirContextDestroy", "~PyModule", "~PyOperation", "~MLIRContext"),
}
DRIVERS = {"apply_patterns_and_fold_greedily", "walk_and_apply_patterns", "apply_named_sequence"}
PRINTS = {"print", "str", "repr", "format", "dump", "get_asm"}
PLUMBING = {"operation", "opview", "join", "write", "stdout"}
BUILTINS = {"len": "len", "hash": "hash", **dict.fromkeys(("for", "next", "list"), "iteration")}


class Name(NamedTuple):
    text: str
    attribute: bool
    called: bool


def names_in(source: str) -> list[Name]:
    """A site holds one line of a statement, so the tokens may end early."""
    names = []
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for kind, text, (_, start), (_, end), line in tokenize.generate_tokens(
            io.StringIO(source).readline
        ):
            if kind == tokenize.NAME:
                names.append(Name(text, line[:start].endswith("."), line[end:].startswith("(")))
            elif kind == tokenize.STRING and re.match("r?f", text):
                names += [name for code in re.findall("{(.*?)}", text) for name in names_in(code)]
    return names


def freeing_by(name: Name) -> str:
    if name.attribute and (name.text.startswith("erase") or name.text in ("destroy", "replace_op")):
        return ERASE
    runs = (name.attribute and name.text == "run") or name.text in DRIVERS
    return PASS if runs and (name.attribute or name.called) else ""


def freeing_of(site: dict[str, Any] | None, script: str) -> str:
    if site is None:
        return ""
    frames, source = "\n".join(site["frames"]), site["source"]
    if frames.startswith("[just after: "):
        return DROP
    native = next((way for way, parts in NATIVE.items() if any(p in frames for p in parts)), "")
    if native or not source:
        return native
    names, everywhere = names_in(source), names_in(script)
    for way in filter(None, map(freeing_by, names)):
        return way
    if (
        source.startswith("del ")
        and '["' in source
        and any(n.text == "SymbolTable" for n in everywhere)
    ):
        return SYMBOL
    if (
        names
        and names[-1].called
        and not names[-1].attribute
        and f"def {names[-1].text}(" not in script
    ):
        for way in filter(None, (freeing_by(name) for name in everywhere if not name.called)):
            return way
    return DROP


def use_in(source: str) -> str:
    names = names_in(source)
    texts = [name.text for name in names]
    if texts[:1] == ["del"] or texts[1:] == ["None"] or "collect" in texts:
        return "release"
    method = attribute = builtin = ""
    for name in names:
        if name.text in PRINTS and name.called:
            builtin = "print"
        elif name.attribute and name.text not in PLUMBING:
            method, attribute = (name.text, attribute) if name.called else (method, name.text)
        else:
            builtin = builtin or BUILTINS.get(name.text, "")
    return method or attribute or builtin


def cause_of(failure: dict[str, Any]) -> str:
    script, kind = failure["script"], failure["kind"]
    if declared := re.match(r"(?:#.*\n)*?# cause: (.{1,200})", script):
        return declared[1].strip()
    line = failure.get("used", {}).get("source", "")
    use = use_in(line) or ("use" if line else "exit")
    if kind == "leak" and (maker := use_in(failure.get("allocated", {}).get("source", ""))):
        return f"leak: result of {maker}"
    freeing = freeing_of(failure.get("freed"), script)
    private = {"__new__": ("",), "_CAPICreate": ("", DROP)}
    used = (name.text for name in names_in(line) + names_in(script) if name.attribute)
    entry = next((name for name in used if freeing in private.get(name, ())), "")
    if use != entry and (entry or freeing):
        return f"{kind}: {use} after {entry or freeing}"
    message = ""
    if kind == "abort" and use != entry and "Assertion" in failure["detail"]:
        said = re.sub(r"""(["']).*?(\1|$)""", " ", failure["detail"].partition("Assertion")[2])
        for word in ["Assertion", *re.findall(r"\b[^\W\d]\w*", said)]:
            message += f" {word}" if len(message) < 60 else ""
    return f"{kind}: {use}{message and ','}{message}"


if __name__ == "__main__":
    json.dump(cause_of(json.load(sys.stdin)), sys.stdout)
