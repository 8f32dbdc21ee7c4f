"""The part of Jinja that templates may use, with limits on size, loops, arithmetic and time.

Jinja's own sandbox keeps a template away from Python. It does not stop one from filling memory
or holding the event loop, so every operation here passes its result through `_held`.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import jinja2
import orjson
from jinja2 import meta, nodes
from jinja2.filters import make_attrgetter
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from automation.refusal import Refusal
from automation.templates import Verbatim

LONGEST_SOURCE = 20_000
LONGEST_OUTPUT = 200_000
LARGEST_VALUE = 2_000_000  # characters; an item of a list or table counts as ten
MOST_LOOPS = 10_000
MOST_BITS = 256
MOST_TRIMMED = 100
CPU_SECONDS = 0.5

STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)
COMPARISONS = {"eq": eq, "ne": ne, "lt": lt, "gt": gt, "lteq": le, "gteq": ge}
NUMBER = re.compile(r"\s*-?\d{1,40}(?:\.\d{1,40})?\s*")
# Those of Jinja's filters that cannot make much more than they are given.
FILTERS = (
    "abs capitalize count d default dictsort e escape first float int items last length list "
    "lower map max min reject rejectattr reverse select selectattr sort string title truncate "
    "unique upper urlencode wordcount"
)


@dataclass
class _Rendering:
    escape: Callable[[str], str]
    deadline: float
    loops: int = 0


_rendering: ContextVar[_Rendering] = ContextVar("rendering")


def _fits(size: float) -> None:
    if size > LARGEST_VALUE:
        raise Refusal(f"the template makes a value of more than {LARGEST_VALUE:,} characters")
    _in_time()


def _in_time() -> None:
    if time.thread_time() > _rendering.get().deadline:
        raise Refusal("the template takes too long")


def _size(value: Any) -> int:
    size, unseen = 0, [value]
    while unseen and size <= LARGEST_VALUE:
        match unseen.pop():
            case str() as text:
                size += len(text)
            case dict() as table:
                unseen += [*table, *table.values()]
                size += 10 * len(table)
            case list() | tuple() as items:
                unseen += items
                size += 10 * len(items)
            case int() as number if number.bit_length() > MOST_BITS:
                raise Refusal("the template makes too large a number")
            case jinja2.Undefined() as missing if missing is not value:
                missing._fail_with_undefined_error()
    return size


# Taking the context keeps Jinja from working these three out while it compiles.
@jinja2.pass_context
def _held(_: object, value: Any) -> Any:
    if not isinstance(value, Iterator):
        _fits(_size(value))
        return value
    items, size = [], 0
    for item in value:
        _fits(size := size + 10 + _size(item))
        items.append(item)
    return items


@jinja2.pass_context
def _counted(_: object, values: Any) -> Iterator[Any]:
    rendering = _rendering.get()
    for value in values:
        rendering.loops += 1
        if rendering.loops > MOST_LOOPS:
            raise Refusal(f"the template loops more than {MOST_LOOPS:,} times")
        _in_time()
        yield value


@jinja2.pass_context
def _shown(_: object, value: Any) -> str:
    _fits(_size(value))
    return value if isinstance(value, Verbatim) else _rendering.get().escape(_text(value))


def _numbers(*sides: Any) -> tuple[Any, ...]:
    """As numbers, if all of them can be: a command's output and a typed input are always text."""
    if all(type(s) in (int, float) or (isinstance(s, str) and NUMBER.fullmatch(s)) for s in sides):
        return tuple((float if "." in s else int)(s) if isinstance(s, str) else s for s in sides)
    return sides


def _compared(left: Any, comparison: str, right: Any, *chain: Any) -> bool:
    """Two texts are equal only letter for letter, as versions and ids must be."""
    as_text = comparison in ("eq", "ne") and isinstance(left, str) and isinstance(right, str)
    holds = COMPARISONS[comparison](*((left, right) if as_text else _numbers(left, right)))
    return bool(holds) and (not chain or _compared(right, *chain))


def _text(value: Any) -> str:
    if isinstance(value, dict | list | tuple | bool):
        return _to_json(value)
    return "" if value is None else str(value)


def _to_json(value: Any, indent: int = 0) -> str:
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    options = orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    return orjson.dumps(value, option=options).decode()


def _picked(values: Any, attribute: str | None) -> Iterator[Any]:
    return map(make_attrgetter(_SANDBOX, attribute), values)


def _join(values: Any, separator: str = "", attribute: str | None = None) -> str:
    texts = [_text(value) for value in _picked(values, attribute)]
    _fits(len(texts) * len(separator))
    return separator.join(texts)


def _replace(value: Any, old: str, new: str, count: int = -1) -> str:
    text = _text(value)
    _fits(text.count(old) * len(new))
    return text.replace(old, new, count)


def _sum(values: Any, attribute: str | None = None) -> Any:
    """Of numbers only: adding up lists takes quadratic time inside one call."""
    return sum(_picked(values, attribute))


def _trim(value: Any, characters: str | None = None) -> str:
    if characters and len(characters) > MOST_TRIMMED:
        raise Refusal(f"trim takes up to {MOST_TRIMMED} characters to remove")
    return _text(value).strip(characters)


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    if numbers[MOST_LOOPS:]:
        raise Refusal(f"the template loops more than {MOST_LOOPS:,} times")
    return list(numbers)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("+", "-", "*", "/", "//", "**", "%"))

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Keys and positions only: `order.items` is the order's items, not a Python method."""
        _in_time()
        if isinstance(obj, jinja2.Undefined):
            return obj  # So that `a.b.c | default(...)` covers a missing `b`.
        if isinstance(obj, LoopContext):
            return super().getattr(obj, argument)
        try:
            return obj[argument]
        except (LookupError, TypeError):
            return self.undefined(name=str(argument)[:100])

    getattr = getitem  # type: ignore[assignment]

    def call_test(self, *args: Any, **kwargs: Any) -> Any:
        _in_time()  # `select` may try a whole list before it yields anything.
        return super().call_test(*args, **kwargs)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        left, right = _numbers(left, right)
        if operator == "%" and isinstance(left, str):
            raise Refusal("% works on numbers only; join text with ~")
        if operator == "**" and abs(right) > MOST_BITS:
            raise Refusal("the template makes too large a number")
        for repeated, times in ((left, right), (right, left)):
            if operator == "*" and isinstance(times, int):
                _fits(_size(repeated) * times)
        return super().call_binop(context, operator, left, right)


_SANDBOX = _Sandbox(undefined=jinja2.StrictUndefined, optimized=False, keep_trailing_newline=True)
_SANDBOX.globals = {"range": _range}
_SANDBOX.filters = {name: _SANDBOX.filters[name] for name in FILTERS.split()} | {
    "join": _join,
    "replace": _replace,
    "sum": _sum,
    "trim": _trim,
    "round": lambda number, precision=0: round(float(number), precision),
    "safe": lambda value: Verbatim(_text(value)),
    "split": lambda value, separator=None: _text(value).split(separator),
    "tojson": _to_json,
    "fromjson": lambda value: orjson.loads(_text(value)),
    "_compared": _compared,
    "_held": _held,
    "_counted": _counted,
    "_shown": _shown,
}


def _through(name: str, node: nodes.Node, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, list(arguments), [], None, None, lineno=node.lineno)


class _Limiter(NodeTransformer):
    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if problem := _forbidden(node):
            raise jinja2.TemplateSyntaxError(problem, node.lineno)
        self.generic_visit(node)
        match node:
            case nodes.Output():
                node.nodes = [
                    part if isinstance(part, nodes.TemplateData) else _through("_shown", part)
                    for part in node.nodes
                ]
            case nodes.For():
                node.iter = _through("_counted", node.iter)
            case nodes.Tuple(ctx="store"):
                pass
            case nodes.Compare() if all(each.op in COMPARISONS for each in node.ops):
                chain = (part for each in node.ops for part in (nodes.Const(each.op), each.expr))
                return _through("_held", _through("_compared", node.expr, *chain))
            case nodes.BinExpr() | nodes.Concat() | nodes.Filter() | nodes.Compare():
                return _through("_held", node)
            case nodes.List() | nodes.Tuple() | nodes.Dict() | nodes.Call():
                return _through("_held", node)
        return node


def _forbidden(node: nodes.Node) -> str | None:
    match node:
        case nodes.Stmt() if not isinstance(node, STATEMENTS):
            return "the only tags are if, for and set NAME = VALUE"
        case nodes.Call(node=nodes.Name(name="range")):
            return None
        case nodes.Call():
            return "a template cannot call anything but range; use a filter, as in {{ x | trim }}"
        case nodes.Filter() if node.name not in _SANDBOX.filters:
            return f"there is no filter '{node.name}'"
        case nodes.Test() if node.name not in _SANDBOX.tests:
            return f"there is no test '{node.name}'"
    return None


def _paths(node: nodes.Node, rest: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    match node:
        case nodes.Name():
            yield (node.name, *rest)
        case nodes.Getattr():
            yield from _paths(node.node, (node.attr, *rest))
        case nodes.Getitem(arg=nodes.Const(value=key)):
            yield from _paths(node.node, (str(key), *rest))
        case _:
            for child in node.iter_child_nodes():
                yield from _paths(child)


@dataclass(frozen=True)
class Compiled:
    template: jinja2.Template
    paths: frozenset[tuple[str, ...]]

    def render(self, values: Mapping[str, Any], escape: Callable[[str], str]) -> str:
        _rendering.set(_Rendering(escape, time.thread_time() + CPU_SECONDS))
        pieces, length = [], 0
        try:
            for piece in self.template.generate(values):
                if (length := length + len(piece)) > LONGEST_OUTPUT:
                    raise Refusal(f"the template makes more than {LONGEST_OUTPUT:,} characters")
                pieces.append(piece)
        except Refusal:
            raise
        except Exception as error:  # A template is a program, and can fail as any program can.
            raise Refusal(f"the template failed: {str(error)[:200]}") from None
        return "".join(pieces)


@lru_cache(maxsize=512)
def compiled(source: str) -> Compiled:
    if len(source) > LONGEST_SOURCE:
        raise Refusal(f"a template is limited to {LONGEST_SOURCE:,} characters")
    try:
        tree = _SANDBOX.parse(source)
        paths = set(_paths(tree))
        _Limiter().visit(tree).set_environment(_SANDBOX)
        free = meta.find_undeclared_variables(tree)
        return Compiled(_SANDBOX.from_string(tree), frozenset(p for p in paths if p[0] in free))
    except jinja2.TemplateSyntaxError as error:
        raise Refusal(f"template error in line {error.lineno}: {error.message}") from None
    except (RecursionError, SyntaxError, ValueError):
        raise Refusal("the template is nested too deeply, or has too long a number") from None
