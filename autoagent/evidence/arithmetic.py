"""Decimal arithmetic on a model's expression, without evaluating code."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException, localcontext

from autoagent.core.errors import Mistake

MAX_LENGTH = 2000
_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: (a / b).to_integral_value("ROUND_FLOOR"),
    ast.Mod: lambda a, b: a - b * (a / b).to_integral_value("ROUND_FLOOR"),
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": abs,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values, Decimal(0)),
    "mean": lambda *values: sum(values, Decimal(0)) / len(values),
    "round": lambda value, *places: value.quantize(Decimal(1).scaleb(-sum(places)), ROUND_HALF_UP),
    "sqrt": Decimal.sqrt,
    "ln": Decimal.ln,
    "log10": Decimal.log10,
    "exp": Decimal.exp,
}


def _value(node: ast.AST) -> Decimal:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return Decimal(str(number))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left), _value(right))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            flat = (one for arg in args for one in (arg.elts if isinstance(arg, ast.List | ast.Tuple) else [arg]))
            return _FUNCTIONS[name](*map(_value, flat))
    raise ValueError


def evaluate(expression: str) -> Decimal:
    """Raises Mistake with the cause."""
    text = expression.strip().replace("^", "**").replace("×", "*").replace("÷", "/").replace("−", "-")
    text = text if re.search(r"[a-z]\(", text) else re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError
        tree = ast.parse(text, mode="eval").body
        with localcontext(Context(prec=40, Emax=100, Emin=-100)):
            result = _value(tree)
            result = Context(prec=40 if result == result.to_integral_value() else 15).normalize(result)
        if not result.is_finite():
            raise DecimalException
    except (DecimalException, ZeroDivisionError):
        raise Mistake("That has no result: it divides by zero, is undefined, or is beyond 10^100.") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise Mistake(f"Give arithmetic only: numbers, + - * / % ** and {', '.join(_FUNCTIONS)}.") from None
    return result
