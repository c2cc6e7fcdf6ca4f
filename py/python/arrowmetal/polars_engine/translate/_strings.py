"""Functions of strings."""

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine.translate._literals import setting
from arrowmetal.polars_engine.translate._scope import Scope, cast_to, elementwise, refuse
from arrowmetal.polars_engine.translate._term import Term, form, literal, required

# Polars maps these characters to several, or by their place in a word. The GPU maps one to one.
_SPECIAL_UPPER = (
    r"[\xdf\u0149\u01f0\u0390\u03b0\u0587\u1e96-\u1e9a\u1f50\u1f52\u1f54\u1f56\u1f80-\u1faf"
    r"\u1fb2-\u1fb4\u1fb6\u1fb7\u1fbc\u1fc2-\u1fc4\u1fc6\u1fc7\u1fcc\u1fd2\u1fd3\u1fd6\u1fd7"
    r"\u1fe2-\u1fe4\u1fe6\u1fe7\u1ff2-\u1ff4\u1ff6\u1ff7\u1ffc\ufb00-\ufb06\ufb13-\ufb17]"
)
_SPECIAL_LOWER = r"[\u0130\u03a3]"
_LONGEST = 2**31 - 1
_MAX_CASES = 4


def _text(term: Term) -> Term:
    if not isinstance(term.dtype, pl.String):
        raise refuse("a string function", term)
    return term


def _test(name: str, operands: list[Term]) -> Expr:
    return form(name, _text(operands[0]), setting(operands[1], str))


@elementwise("StringFunction.Contains")
def _contains(s: Scope, out: pl.DataType, operands: list[Term], plain: bool, strict: bool) -> Expr:
    return _test("contains" if plain else "matches", operands)


@elementwise("StringFunction.StartsWith")
def _starts_with(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _test("starts_with", operands)


@elementwise("StringFunction.EndsWith")
def _ends_with(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _test("ends_with", operands)


@elementwise("StringFunction.LenBytes")
def _len_bytes(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return cast_to(form("byte_length", _text(operands[0])), out)


@elementwise("StringFunction.LenChars")
def _len_chars(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return cast_to(form("char_length", _text(operands[0])), out)


def _in_case(name: str, x: Term, special: str) -> Expr:
    is_plain = form("not", form("matches", _text(x), special))
    return required(is_plain, form(name, x), "str")


@elementwise("StringFunction.Uppercase")
def _upper(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _in_case("upper", operands[0], _SPECIAL_UPPER)


@elementwise("StringFunction.Lowercase")
def _lower(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _in_case("lower", operands[0], _SPECIAL_LOWER)


def _substring(x: Term, start: int, length: int | None) -> Expr:
    if start < -_LONGEST and length is not None and length < -start:
        raise refuse("a slice from far before the start", x)
    start, length = max(-_LONGEST, min(start, _LONGEST)), _LONGEST if length is None else length
    if length < 0:
        raise refuse("a slice of negative length", x)
    if start >= 0 or length >= -start:
        return form("substr", _text(x), start, min(length, _LONGEST) if start >= 0 else _LONGEST)
    # Polars counts the length from a start that may lie before the string. The GPU counts it from
    # the first character, so a string that is too short gives one case for each of its lengths.
    if length > _MAX_CASES:
        raise refuse("a long slice from the end", x)
    result, size = literal("", "str"), form("char_length", _text(x))
    for kept in range(1, length + 1):
        is_enough = form("ge", size, kept - start - length)
        result = form("if_else", is_enough, form("substr", x, start, kept), result)
    return result if length else form("substr", x, 0, 0)


@elementwise("StringFunction.Slice")
def _slice(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    x, start, length = operands
    return _substring(
        x, setting(start, int), None if length.value is None else setting(length, int)
    )


@elementwise("StringFunction.Head")
def _head(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _substring(operands[0], 0, setting(operands[1], int))


@elementwise("StringFunction.Tail")
def _tail(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    count = setting(operands[1], int)
    return _substring(operands[0], -count, None if count else 0)


def _stripped(name: str, operands: list[Term]) -> Expr:
    x, characters = operands
    return form(name, _text(x)) if characters.value is None else _test(name, operands)


@elementwise("StringFunction.StripChars")
def _strip(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _stripped("strip", operands)


@elementwise("StringFunction.StripCharsStart")
def _strip_start(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _stripped("lstrip", operands)


@elementwise("StringFunction.StripCharsEnd")
def _strip_end(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _stripped("rstrip", operands)


@elementwise("StringFunction.StripPrefix")
def _strip_prefix(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    rest = form("substr", operands[0], len(setting(operands[1], str)))
    return form("if_else", _test("starts_with", operands), rest, operands[0])


@elementwise("StringFunction.ConcatHorizontal")
def _concat(
    scope: Scope, out: pl.DataType, operands: list[Term], separator: str, skip_nulls: bool
) -> Expr:
    if skip_nulls and separator:
        raise refuse("concat_str with a separator and ignore_nulls", *operands)
    parts: list[Expr] = []
    for term in operands:
        parts += [literal(separator, "str")] if parts and separator else []
        parts.append(form("fill_null", _text(term), "") if skip_nulls else _text(term).expr)
    return form("concat", *parts)
