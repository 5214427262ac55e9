"""Which loads a stored value is computed from, found by walking back through the user's source.

The run says which subscripts and calls are loads, and which function a call has entered. A value
also depends on the tests that chose it. What cannot be followed counts as a constant.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntFlag, auto
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from .trees import (
    COMPREHENSIONS,
    Function,
    ancestors,
    bindings,
    called_name,
    function_of,
    functions_for,
    own_nodes,
    parent,
)

__all__ = ["Need", "Path", "Slicer", "loops_around"]

Path = tuple[ast.AST, ...]
"""A node, after the calls that lead to its function."""
_Name = tuple[Any, ...]
"""A variable, and then attributes and indices. ``...`` is an index that is not a literal."""

_LOOPS = (ast.For, ast.While)
_LIBRARIES = ("acl", "cce", "pto", "shmem")
_MUTATORS = ("add", "append", "appendleft", "extend", "fill", "insert", "update")
_DEEPEST_CALL = 8


class Need(IntFlag):
    """Which of the loads that one place has made go into a value."""

    LAST = 0
    EVERY = auto()
    """Those of a loop that has ended."""
    RUNNING = auto()
    """Those of a loop that the store is in too."""
    SOME = auto()
    """Not all of those, as for one item of a list."""


class _Turn(NamedTuple):
    """Stands for a variable at the top of a loop, while the loop's body is being followed."""

    calls: Path
    loop: ast.For | ast.While
    name: _Name


_Needs = dict[Path | _Turn, Need]


@lru_cache(maxsize=4096)
def loops_around(path: Path) -> frozenset[ast.AST]:
    kinds = (*_LOOPS, *COMPREHENSIONS)
    return frozenset(each for node in path for each in ancestors(node) if isinstance(each, kinds))


class Slicer:
    """Follows one store. ``decide`` gives the outcome of a test that has only one, or ``None``."""

    def __init__(
        self,
        store: Path,
        loads: frozenset[Path],
        stores: frozenset[Path],
        decide: Callable[[Path], bool | None],
    ) -> None:
        self._store, self._loads, self._stores, self._decide = store, loads, stores, decide
        self._entered = {
            path[:depth]: function_of(path[depth])
            for path in (*loads, *stores)
            for depth in range(1, len(path))
        }
        self._turns: dict[_Turn, _Needs] = {}
        self._after = cache(self._find_after)
        self._changes = cache(self._find_change)

    def loads_behind(self, value: ast.AST) -> dict[Path, Need]:
        """``value`` is an argument of the store, or the subscript that it assigns to."""
        is_target = isinstance(getattr(value, "ctx", None), ast.Store)
        needs = (self._assigned if is_target else self._value)(self._store[:-1], value, ())
        followed: set[_Turn] = set()
        while turns := {each for each in needs if isinstance(each, _Turn)} - followed:
            followed |= turns
            needs = _union(needs, *(_with(self._turns[each], needs[each]) for each in turns))
        return {path: need for path, need in needs.items() if not isinstance(path, _Turn)}

    def _value(self, calls: Path, node: ast.AST, part: _Name = ()) -> _Needs:
        """What an expression depends on; or only this ``part`` of it, such as an attribute."""
        if (*calls, node) in self._loads:
            return {(*calls, node): Need.LAST}
        if isinstance(node, ast.Call | ast.Attribute) and (callee := self._callee(calls, node)):
            return self._returned((*calls, node), callee, part)
        match node:
            case ast.Name():
                return self._before(calls, node, (node.id, *part))
            case ast.Attribute() | ast.Subscript():
                whole = self._value(calls, node.value, (_step(node), *part))
                return _union(whole, self._all(calls, [getattr(node, "slice", None)]))
            case ast.Tuple() | ast.List() if part:
                return self._item(calls, dict(enumerate(node.elts)), part)
            case ast.Dict() if part:
                items = zip(map(_literal, node.keys), node.values, strict=True)
                return self._item(calls, dict(items), part)
            case ast.IfExp():
                values = (node.body, node.orelse)
                arms = [([each], partial(self._value, calls, each, part)) for each in values]
                return self._either(calls, node.test, arms)
            case ast.Call():
                return self._result(calls, node, part)
        if isinstance(node, COMPREHENSIONS):
            item = node.value if isinstance(node, ast.DictComp) else node.elt
            tests = (test for each in node.generators for test in each.ifs)
            needs = _union(self._value(calls, item, part[1:]), self._all(calls, tests))
            return _with(self._repeated(calls, node, needs), Need.SOME if part else Need.LAST)
        return self._all(calls, ast.iter_child_nodes(node), part)

    def _all(self, calls: Path, nodes: Iterable[ast.AST | None], part: _Name = ()) -> _Needs:
        return _union(*(self._value(calls, each, part) for each in nodes if each is not None))

    def _item(self, calls: Path, items: dict[Any, ast.expr], part: _Name) -> _Needs:
        if part[0] is not ...:
            return self._all(calls, [items.get(part[0])], part[1:])
        return _with(self._all(calls, items.values(), part[1:]), Need.SOME)

    def _result(self, calls: Path, call: ast.Call, part: _Name) -> _Needs:
        """For a function whose source we do not have, such as ``sum``."""
        name, receiver = called_name(call), getattr(call.func, "value", None)
        if name == "len" or _is_a_library_call(call):
            return {}
        if part and name == "range":  # Each number depends on the start, and not on the end.
            return self._all(calls, call.args[:-1][:1])
        if len(part) > 1 and name in ("enumerate", "zip") and part[1] is not ...:
            columns = dict(enumerate(call.args, name == "enumerate"))
            return self._all(calls, [columns.get(part[1])], (..., *part[2:]))
        if part and isinstance(part[0], str):
            return self._item(calls, {each.arg: each.value for each in call.keywords}, part)
        needs = self._all(calls, [receiver, *call.args, *call.keywords])
        return _with(needs, Need.SOME if part else Need.LAST)

    def _returned(self, calls: Path, function: Function, part: _Name) -> _Needs:
        if isinstance(function, ast.Lambda):
            return self._value(calls, function.body, part)
        nodes = own_nodes(function)
        if items := [each for each in nodes if isinstance(each, ast.Yield | ast.YieldFrom)]:
            return _with(self._all(calls, items), Need.EVERY | (Need.SOME if part else Need.LAST))
        returns = [each for each in nodes if isinstance(each, ast.Return)]
        ways = [(_lead_up(each), self._all(calls, [each.value], part)) for each in returns]
        tests = self._tests_before(calls, returns, function) if len(returns) > 1 else {}
        return self._one_of(calls, function, tests, ways)

    def _tests_before(self, calls: Path, exits: Sequence[ast.AST], whole: ast.AST) -> _Needs:
        """What decides whether ``whole`` is left by one of these statements."""
        needs: _Needs = {}
        for each in exits:
            own: _Needs = {}
            for above in ancestors(each):
                if isinstance(above, ast.If | ast.While):
                    own = _union(own, self._value(calls, above.test))
                if isinstance(above, _LOOPS):
                    own = self._repeated(calls, above, own)
                if above is whole:
                    break
            needs = _union(needs, own)
        return needs

    def _either(
        self,
        calls: Path,
        test: ast.expr,
        arms: Sequence[tuple[Sequence[ast.AST], Callable[[], _Needs]]],
    ) -> _Needs:
        tested = self._value(calls, test)
        if not tested and (outcome := self._decide((*calls, test))) is not None:
            return arms[not outcome][1]()
        ways = [(nodes, follow()) for nodes, follow in arms if not _leaves(nodes)]
        return self._one_of(calls, test, tested, ways)

    def _one_of(
        self,
        calls: Path,
        place: ast.AST,
        tested: _Needs,
        ways: Sequence[tuple[Sequence[ast.AST], _Needs]],
    ) -> _Needs:
        """Unless input chooses the way, a load counts only if it shows that its way was taken."""
        needs = _union(tested, *(each for _, each in ways))
        if any(not isinstance(each, _Turn) for each in tested):
            return needs
        sure = {
            load
            for nodes, each in ways
            for load in each
            if isinstance(load, _Turn)
            or _is_within(load, calls, nodes)
            or all(load in other for _, other in ways)
        }
        if loops_around((*calls, place)) <= loops_around(self._store):
            return {load: need for load, need in needs.items() if load in sure}
        return {load: need if load in sure else need | Need.SOME for load, need in needs.items()}

    def _repeated(self, calls: Path, loop: ast.AST, needs: _Needs) -> _Needs:
        """Every turn of this loop goes into the value."""
        how = Need.RUNNING if _is_within(self._store, calls, [loop]) else Need.EVERY
        return {
            load: need | how if isinstance(load, _Turn) or _is_within(load, calls, [loop]) else need
            for load, need in needs.items()
        }

    def _before(self, calls: Path, node: ast.AST, name: _Name) -> _Needs:
        """What a variable depends on when ``node`` is about to run."""
        for above in ancestors(node):
            block = _block_of(node)
            for earlier in reversed(block[: block.index(node)] if block else ()):
                if self._changes(calls, earlier, name):
                    return self._after(calls, earlier, name)
            if isinstance(above, Function) and (
                bindings(above, name[0]) or (calls and self._callee(calls[:-1], calls[-1]) is above)
            ):
                return self._on_entry(calls, above, name)
            for header in _run_just_before(node, above):
                if self._changes(calls, header, name):
                    return self._written(calls, header, name)
            runs_once = node is getattr(above, "iter", None)
            if not runs_once and isinstance(above, _LOOPS) and self._changes(calls, above, name):
                return self._at_top(_Turn(calls, above, name))
            node = above
        return {}

    def _on_entry(self, calls: Path, function: Function, name: _Name) -> _Needs:
        if not calls or self._callee(calls[:-1], calls[-1]) is not function:
            return {}
        if bindings(function, name[0]):
            argument = _arguments(calls[-1], function).get(name[0])
            return self._all(calls[:-1], [argument], name[1:])
        is_shared = _shares(calls[-1], function, name[0])
        return self._before(calls[:-1], calls[-1], name) if is_shared else {}

    def _at_top(self, turn: _Turn) -> _Needs:
        if turn not in self._turns:
            calls, loop, name = turn
            self._turns[turn] = {}
            needs = self._after(calls, loop.body[-1], name)
            if turn in needs:
                needs = self._repeated(calls, loop, needs)
            self._turns[turn] = _union(needs, self._before(calls, loop, name))
        return _union({turn: Need.LAST}, self._turns[turn])

    def _find_after(self, calls: Path, node: ast.AST, name: _Name) -> _Needs:
        def at_end(block: Sequence[ast.AST]) -> _Needs:
            return self._after(calls, block[-1], name) if block else self._before(calls, node, name)

        if not self._changes(calls, node, name):
            return self._before(calls, node, name)
        match node:
            case ast.If():
                arms = [(each, partial(at_end, each)) for each in (node.body, node.orelse)]
                return self._either(calls, node.test, arms)
            case ast.For() | ast.While():
                breaks = [each for each in own_nodes(node) if _breaks_out_of(each, node)]
                header = node.test if isinstance(node, ast.While) else node.iter
                ends = self._value(calls, header) if _sets_the_count(header) else {}
                return _union(
                    self._before(calls, node.body[0], name),
                    at_end(node.orelse) if node.orelse else {},
                    self._repeated(calls, node, ends),
                    self._tests_before(calls, breaks, node),
                )
            case ast.With() | ast.Try():
                return at_end(node.body)
            case ast.Match():
                return {}
        return self._written(calls, node, name)

    def _written(self, calls: Path, node: ast.AST, name: _Name) -> _Needs:
        return _union(*(follow() for follow in self._writers(calls, node, name)))

    def _find_change(self, calls: Path, node: ast.AST, name: _Name) -> bool:
        return not isinstance(node, Function) and any(self._writers(calls, node, name))

    def _writers(self, calls: Path, whole: ast.AST, name: _Name) -> Iterator[Callable[[], _Needs]]:
        """For each thing in ``whole`` that changes the variable, what it depends on afterwards."""
        for node in own_nodes(whole):
            is_target = isinstance(getattr(node, "ctx", None), ast.Store)
            if is_target and (*calls, node) not in self._stores:
                is_its_own = node is not whole and isinstance(parent(node), ast.comprehension)
                if not is_its_own and _overlap(target := _name_of(node), name):
                    yield partial(self._updated, calls, node, target, name)
            elif isinstance(node, ast.Call) and (callee := self._callee(calls, node)):
                for inner in _names_inside(node, callee, name):
                    if any(self._changes((*calls, node), each, inner) for each in _body(callee)):
                        yield partial(self._after, (*calls, node), _body(callee)[-1], inner)
            elif isinstance(node, ast.Call) and called_name(node) in _MUTATORS:
                target = (*_name_of(node.func)[:-1], ...)
                if _overlap(target, name):
                    yield partial(self._updated, calls, node, target, name)

    def _updated(self, calls: Path, node: ast.AST, target: _Name, name: _Name) -> _Needs:
        part = name[len(target) :]
        if isinstance(node, ast.Call):
            new = self._all(calls, node.args, part)
        else:
            new = self._assigned(calls, node, part)
        if name[: len(target)] == target and ... not in target:
            return new
        is_one_item = len(name) >= len(target)
        new = _with(new, Need.SOME if is_one_item else Need.LAST)
        return _union(self._before(calls, node, name), new)

    def _assigned(self, calls: Path, target: ast.AST, part: _Name) -> _Needs:
        match above := parent(target):
            case ast.Tuple() | ast.List():
                return self._assigned(
                    calls, above, (list[ast.AST](above.elts).index(target), *part)
                )
            case ast.For() | ast.comprehension():
                return self._value(calls, above.iter, (..., *part))
            case ast.AugAssign():
                return self._all(calls, [target, above.value], part)
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
                return self._all(calls, [above.value], part)
        return {}

    def _callee(self, calls: Path, call: ast.AST) -> Function | None:
        """The function that the run has entered here, or else the file's only one of that name."""
        if (*calls, call) in self._entered:
            return self._entered[*calls, call]
        if not isinstance(call, ast.Call) or _is_a_library_call(call):
            return None
        named = functions_for(call)
        is_new = len(calls) < _DEEPEST_CALL and call not in calls
        return named[0] if len(named) == 1 and is_new else None


def _union(*parts: _Needs) -> _Needs:
    needs: _Needs = {}
    for part in parts:
        for load, need in part.items():
            needs[load] = needs.get(load, need) | need
    return needs


def _with(needs: _Needs, more: Need) -> _Needs:
    return {load: need | more for load, need in needs.items()}


def _is_within(path: Path, calls: Path, nodes: Sequence[ast.AST]) -> bool:
    if len(path) <= len(calls) or path[: len(calls)] != calls:
        return False
    return any(each in nodes for each in (path[len(calls)], *ancestors(path[len(calls)])))


def _literal(node: ast.AST | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else ...


def _step(node: ast.Attribute | ast.Subscript) -> Any:
    return node.attr if isinstance(node, ast.Attribute) else _literal(node.slice)


def _name_of(node: ast.AST) -> _Name:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return (*_name_of(node.value), _step(node))
    return (node.id if isinstance(node, ast.Name) else None,)


def _overlap(one: _Name, other: _Name) -> bool:
    steps = zip(one[1:], other[1:], strict=False)
    return one[0] == other[0] and all(a == b or ... in (a, b) for a, b in steps)


def _is_a_library_call(call: ast.Call) -> bool:
    return _name_of(call.func)[0] in _LIBRARIES


def _body(function: Function) -> Sequence[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else function.body


def _block_of(node: ast.AST) -> list[ast.AST]:
    """The statements of which it is one."""
    blocks = (each for _, each in ast.iter_fields(parent(node)) if isinstance(each, list))
    return next((each for each in blocks if node in each), []) if isinstance(node, ast.stmt) else []


def _leaves(block: Sequence[ast.AST]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Return | ast.Raise)


def _lead_up(way_out: ast.Return) -> list[ast.AST]:
    """The statements that are sure to end in this return."""
    block = _block_of(way_out)
    has_return = [any(isinstance(n, ast.Return) for n in own_nodes(each)) for each in block]
    earlier = [index for index in range(block.index(way_out)) if has_return[index]]
    return block[max(earlier, default=-1) + 1 :]


def _breaks_out_of(node: ast.AST, loop: ast.AST) -> bool:
    loops = (each for each in ancestors(node) if isinstance(each, _LOOPS))
    return isinstance(node, ast.Break) and next(loops) is loop


def _sets_the_count(header: ast.expr) -> bool:
    """The items of a list do not decide how many turns a loop over it takes."""
    is_range = isinstance(header, ast.Call) and called_name(header) == "range"
    return is_range or isinstance(parent(header), ast.While)


def _run_just_before(node: ast.AST, above: ast.AST) -> list[ast.AST]:
    """The parts of ``above`` that can set a variable for its part ``node``."""
    if isinstance(above, COMPREHENSIONS):
        earlier = above.generators
        earlier = earlier[: earlier.index(node)] if isinstance(node, ast.comprehension) else earlier
        return [each.target for each in reversed(earlier)]
    if isinstance(above, ast.For | ast.comprehension):
        return [] if node in (above.iter, above.target) else [above.target]
    if isinstance(above, ast.If | ast.IfExp | ast.While) and node is not above.test:
        return [each for each in own_nodes(above.test) if isinstance(each, ast.NamedExpr)]
    return []


def _arguments(call: ast.AST, function: Function) -> dict[str | None, ast.expr]:
    """By the names of the parameters."""
    given, keywords = list(getattr(call, "args", ())), getattr(call, "keywords", ())
    names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    if isinstance(parent(function), ast.ClassDef) and names[:1] in (["self"], ["cls"]):
        given.insert(0, getattr(getattr(call, "func", call), "value", None))
    return dict(zip(names, given, strict=False)) | {each.arg: each.value for each in keywords}


def _shares(call: ast.AST, function: Function, variable: str) -> bool:
    """Whether a name means the same variable at a call and in its function."""
    caller = function_of(call)
    is_callers = caller is not None and bindings(caller, variable)
    return not bindings(function, variable) and (not is_callers or caller in [*ancestors(function)])


def _names_inside(call: ast.Call, function: Function, name: _Name) -> Iterator[_Name]:
    """The names by which a function can change its caller's variable."""
    if _shares(call, function, name[0]):
        yield name
    for parameter, argument in _arguments(call, function).items():
        given = _name_of(argument)
        if name[: len(given)] == given and len(bindings(function, parameter)) == 1:
            yield (parameter, *name[len(given) :])
