"""Tells whether a value that Python code is reading could change the launches that follow.

It cannot if it is only printed or asserted, since a real run then makes the same launches or stops.
That is judged from the source of the statements on the stack. In doubt, a value steers.
"""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import linecache
import logging
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

# Functions and methods of Python, torch and NumPy that only compute a result.
_COMPUTATIONS = {
    *("abs", "all", "allclose", "amax", "amin", "any", "approx", "argmax", "array_equal", "bool"),
    *("clamp", "clone", "contiguous", "cpu", "detach", "dim", "double", "enumerate", "equal"),
    *("flatten", "float", "format", "int", "isclose", "isfinite", "isinf", "isinstance", "isnan"),
    *("isneginf", "isposinf", "item", "join", "len", "list", "logical_and", "logical_not"),
    *("logical_or", "logical_xor", "max", "mean", "min", "nonzero", "norm", "numel", "numpy"),
    *("pow", "range", "repr", "reshape", "round", "size", "sqrt", "square", "std", "str", "sum"),
    *("to", "tolist", "tuple", "view", "where", "zip"),
    *("bfloat16", "half", "permute", "squeeze", "transpose", "type", "unsqueeze", "view_as"),
}
# The functions here whose names start with `assert` raise an exception or do nothing.
_TESTING = ("torch.testing", "numpy.testing", "triton.testing")
_REPORTS = {"builtins.print", "_warnings.warn", "_pytest.outcomes.fail"}
_LOG_LEVELS = {"debug", "info", "warning", "error"}
# The code that lies between a statement and a read, and keeps nothing.
_CONDUITS = (
    *(*_TESTING, "racefree", "numpy", "unittest.case", "_pytest.python_api", "_pytest.approx"),
    *("torch._tensor", "torch._tensor_str", "torch._ops", "torch._compile", "torch.overrides"),
    *("torch._dynamo.eval_frame", "torch.utils._device", "torch.utils._python_dispatch"),
)
# An exception that reaches these ends the script, the test or the thread.
_RUNNERS = ("racefree.script", "_pytest", "unittest", "threading")

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_BODIES = (ast.stmt, ast.ExceptHandler)
_PLAIN = (ast.Name, ast.Attribute, ast.Constant, ast.keyword, ast.Starred, ast.Load)
_ESCAPES = (
    *(ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr, ast.With),
    *(ast.Import, ast.ImportFrom, ast.ClassDef),
)


def could_steer() -> bool:
    """For the value that the current thread is reading."""
    frames = list(_stack())
    for depth, frame in enumerate(frames):
        if _is_in(frame.f_globals.get("__name__"), _CONDUITS):
            continue
        scope, statements = _Scope(frame.f_code, frame.f_globals), _running(frame)
        if statements and all(scope.only_reports(it, is_running=True) for it in statements):
            return _may_be_caught(frames[depth:])
        if not scope.is_pure():
            break
    return True


def _stack() -> Iterator[FrameType]:
    """The innermost first. A comprehension counts as part of its statement."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        caller = frame.f_back
        is_comprehension = frame.f_code.co_name.endswith(("comp>", "<genexpr>"))
        if not (is_comprehension and caller and _running(frame) == _running(caller)):
            yield frame
        frame = caller


def _is_in(module: object, packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@functools.cache
def _tree(file: str) -> ast.Module:
    """Empty if there is no source."""
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


@functools.cache
def _around(file: str, line: int) -> list[ast.stmt]:
    nodes = ast.walk(_tree(file))
    return [node for node in nodes if isinstance(node, ast.stmt) and _holds(node, line)]


def _statements_on(file: str, line: int) -> list[ast.stmt]:
    """Those that have the line in their own text, and not just in their bodies."""

    def has_in_head(node: ast.stmt) -> bool:
        if line == node.lineno or not hasattr(node, "body"):
            return True
        head = (it for it in ast.iter_child_nodes(node) if not isinstance(it, _BODIES))
        parts = (it for child in head for it in ast.walk(child) if isinstance(it, ast.expr))
        return any(_holds(part, line) for part in parts)

    return [node for node in _around(file, line) if has_in_head(node)]


def _running(frame: FrameType) -> list[ast.stmt]:
    return _statements_on(frame.f_code.co_filename, frame.f_lineno or 0)


def _may_be_caught(frames: list[FrameType]) -> bool:
    """Whether the program might go on after a failed assertion, and so learn of it."""
    for frame in frames:
        file, line = frame.f_code.co_filename, frame.f_lineno or 0
        if _is_in(frame.f_globals.get("__name__"), _RUNNERS):
            break
        if not _around(file, line) and not file.startswith("<frozen"):
            return True
        for node in _around(file, line):
            handlers = getattr(node, "handlers", [])
            swallows = any(not isinstance(it.body[-1], ast.Raise) for it in handlers) or (
                isinstance(node, ast.With) and "suppress" in str([*map(ast.unparse, node.items)])
            )
            if swallows and any(_holds(it, line) for it in getattr(node, "body", [])):
                return True
    return False


@functools.cache
def _definition(code: CodeType, file: str) -> ast.FunctionDef | None:
    for node in ast.walk(_tree(file)):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = min((it.lineno for it in node.decorator_list), default=node.lineno)
            if first == code.co_firstlineno:
                return node
    return None


def _independent_calls(node: ast.AST) -> Iterator[ast.Call]:
    """The calls in an expression that are always made, and that are given only variables."""
    if isinstance(node, ast.Call):
        inner = (part for child in ast.iter_child_nodes(node) for part in ast.walk(child))
        if all(isinstance(part, _PLAIN) for part in inner):
            yield node
    is_chain = isinstance(node, ast.Compare) and len(node.ops) > 1
    if not is_chain and not isinstance(node, (ast.BoolOp, ast.IfExp, ast.Lambda, *_COMPREHENSIONS)):
        for child in ast.iter_child_nodes(node):
            yield from _independent_calls(child)


@dataclass
class _Scope:
    """A function, or the top level of a module."""

    code: CodeType
    globals: Mapping[str, Any]
    # The functions and the variables that are being judged further out.
    assumed: frozenset[object] = frozenset()

    @property
    def _function(self) -> ast.FunctionDef | None:
        return _definition(self.code, self.code.co_filename)

    def _assuming(self, what: object) -> _Scope:
        return _Scope(self.code, self.globals, self.assumed | {what})

    def is_pure(self) -> bool:
        """Whether a call changes nothing that outlives it, except by what it returns or raises."""
        if self.code in self.assumed:
            return True
        function, inside = self._function, self._assuming(self.code)
        return function is not None and all(map(inside._has_no_effect, function.body))

    def only_reports(self, statement: ast.stmt, is_running: bool = False) -> bool:
        """Whether all that the statement can do with a value is to print it, or to raise."""
        if isinstance(statement, ast.If):
            branches = [*statement.body, *statement.orelse]
            head: ast.AST = statement.test
            is_inert = all(map(self.only_reports, branches))
        elif isinstance(statement, ast.Assign):
            head = statement.value
            is_inert = all(map(self._is_only_reported, statement.targets))
        else:
            head = statement.test if isinstance(statement, ast.Assert) else statement
            is_inert = isinstance(statement, (ast.Assert, ast.Raise, ast.Pass, ast.Expr))
        # The value that is being read cannot reach `run(x)` in `assert allclose(run(x), y)`.
        calls = (it for it in ast.walk(head) if isinstance(it, ast.Call))
        outermost = next(calls, None)
        spared = {*_independent_calls(head)} - {outermost} if is_running else set()
        message = statement.msg if isinstance(statement, ast.Assert) else None
        parts = [head] if message is None else [head, message]
        return is_inert and all(self._has_no_effect(it, frozenset(spared)) for it in parts)

    def _is_only_reported(self, target: ast.expr) -> bool:
        if not isinstance(target, ast.Name):
            return False
        if target.id in self.assumed:
            return True
        file = self.code.co_filename
        if self.code.co_name == "<module>" and self.globals.get("__name__") == "__main__":
            region: ast.AST | None = _tree(file)
        else:
            is_own = target.id in (*self.code.co_varnames, *self.code.co_cellvars)
            region = self._function if is_own else None
        if region is None:
            return False
        names = (it for it in ast.walk(region) if isinstance(it, ast.Name) and it.id == target.id)
        lines = {it.lineno for it in names if not isinstance(it.ctx, ast.Store)}
        users = (user for line in lines for user in _statements_on(file, line))
        return all(map(self._assuming(target.id).only_reports, users))

    def _has_no_effect(self, tree: ast.AST, spared: frozenset[ast.AST] = frozenset()) -> bool:
        for node in ast.walk(tree):
            if isinstance(node, (ast.Attribute, ast.Subscript)):
                is_harmless = isinstance(node.ctx, ast.Load)
            elif isinstance(node, ast.AugAssign):
                is_harmless = self._is_own_literal(node.target)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                # `model.float()` is a computation only if its result is used.
                is_harmless = self._is_report(node.value)
            elif isinstance(node, ast.Call):
                is_harmless = node in spared or self._is_computation(node) or self._is_report(node)
            else:
                is_harmless = not isinstance(node, _ESCAPES)
            if not is_harmless:
                return False
        return True

    def _is_own_literal(self, variable: ast.expr) -> bool:
        """Whether it is a variable of a pure function that is only ever given new lists or text."""
        function = self._function
        if not isinstance(variable, ast.Name) or function is None or self.code not in self.assumed:
            return False
        nodes, literals = list(ast.walk(function)), (ast.List, ast.Constant, ast.JoinedStr)
        good: list[ast.AST] = [it.target for it in nodes if isinstance(it, ast.AugAssign)]
        for node in nodes:
            if isinstance(node, ast.Assign) and isinstance(node.value, literals):
                good += node.targets
        names = (it for it in nodes if isinstance(it, ast.Name) and it.id == variable.id)
        stores = [it for it in names if isinstance(it.ctx, ast.Store)]
        is_argument = any(isinstance(it, ast.arg) and it.arg == variable.id for it in nodes)
        return bool(stores) and not is_argument and all(it in good for it in stores)

    def _resolve(self, name: ast.expr) -> object:
        """What a global name such as `torch.testing.assert_close` stands for, or `None`."""
        if isinstance(name, ast.Attribute):
            owner = self._resolve(name.value)
            return vars(owner).get(name.attr) if isinstance(owner, ModuleType) else None
        own = (*self.code.co_varnames, *self.code.co_cellvars, *self.code.co_freevars)
        if not isinstance(name, ast.Name) or name.id in own:
            return None
        return self.globals.get(name.id, vars(builtins).get(name.id))

    def _is_computation(self, call: ast.Call) -> bool:
        if any(keyword.arg in ("out", "key") for keyword in call.keywords):
            return False
        if isinstance(call.func, ast.Attribute):
            return call.func.attr in _COMPUTATIONS
        callee = self._resolve(call.func)
        if inspect.isclass(callee) and issubclass(callee, BaseException):
            return True
        return any(callee is vars(builtins).get(name, ...) for name in _COMPUTATIONS)

    def _is_report(self, call: ast.Call) -> bool:
        """Whether it prints, logs or asserts, or calls a pure function."""
        callee = self._resolve(call.func)
        module, name = getattr(callee, "__module__", None), getattr(callee, "__name__", "")
        if f"{module}.{name}" in _REPORTS:
            files = (ast.unparse(it.value) for it in call.keywords if it.arg == "file")
            return all(file in ("sys.stdout", "sys.stderr") for file in files)
        if _is_in(module, _TESTING) and name.startswith("assert"):
            return True
        if isinstance(call.func, ast.Attribute):
            owner, method = call.func.value, call.func.attr
            logger = self._resolve(owner)
            if method in _LOG_LEVELS and (logger is logging or isinstance(logger, logging.Logger)):
                return True
            if method == "append" and self._is_own_literal(owner):
                return True
            # The assertions of `unittest`, such as `assertTrue`.
            if ast.unparse(owner) == "self" and method.startswith("assert"):
                return hasattr(getattr(sys.modules.get("unittest"), "TestCase", None), method)
        functions = frozenset(it for it in self.assumed if isinstance(it, CodeType))
        return (
            isinstance(callee, FunctionType)
            and _Scope(callee.__code__, callee.__globals__, functions).is_pure()
        )
