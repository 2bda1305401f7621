"""Words for what a value is, for readers of the graph."""

from cgra_map.dfg.ir.value import Value

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^", "shl": "<<"}
_SIGNS |= {
    "shr": ">>",
    "both": "and",
    "either": "or",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
_SIGNS |= {"before": "<", "beyond": ">="}
_LONGEST = 30


def _short(value: Value, depth: int) -> str:
    if value.role:
        words = value.role.split()
        return words[-1] if words[-2:-1] in (["counter"], ["accumulator"], ["value"]) else value.role
    if not value.args:
        return repr(value) if value.op != "leaf" else "value"
    if value.op.startswith(("sext", "zext", "cast")):
        return _short(value.args[0], depth)
    return f"({_formula(value, depth - 1)})" if depth else "..."


def _formula(value: Value, depth: int) -> str:
    args = [_short(arg, depth) for arg in value.args]
    name = value.op.split("_")[-1]
    sign = _SIGNS.get(name) or _SIGNS.get(name[1:])
    if sign and len(args) == 2:
        return f" {sign} ".join(args)
    if value.op == "sel":
        return f"{args[0]} ? {args[1]} : {args[2]}"
    return (
        f"{args[0]} as {value.type}" if value.op.startswith(("sext", "zext", "cast")) else f"{name}({', '.join(args)})"
    )


def describe(value: Value) -> str:
    if value.role or not value.args:
        return value.role or _short(value, 0)
    detailed = _formula(value, 1)
    return detailed if len(detailed) <= _LONGEST else _formula(value, 0)
