"""Small changes to a solution, each of which its check should notice."""

import ast
import copy
from collections import Counter

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
DROPPABLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Break, ast.Continue)


def mutants(source):
    """The source of each mutant, by a name that does not depend on line numbers."""
    tree = ast.parse(source)
    found, times_named = {}, Counter()
    seen = {ast.unparse(tree)}
    for statement, node in _places(tree, None):
        for replacement in _replacements(node):
            mutant = ast.unparse(_replaced(tree, node, replacement))
            if mutant in seen:
                continue
            seen.add(mutant)
            name = _name(statement, node, replacement)
            times_named[name] += 1
            if times_named[name] > 1:
                name += f" (number {times_named[name]})"
            found[name] = mutant
    return found


def _places(node, statement):
    """Each node with the statement that it is in. A docstring and an error's wording are free."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring:
        return
    if isinstance(node, ast.stmt | ast.ExceptHandler):
        statement = node
    yield statement, node
    if not isinstance(node, ast.Raise | ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from _places(child, statement)


def _replacements(node):
    if isinstance(node, DROPPABLE):
        yield ast.Pass()
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        for test in _other_conditions(node.test):
            yield _with(node, test=test)
    if isinstance(node, ast.comprehension):
        for index, condition in enumerate(node.ifs):
            for other in _other_conditions(condition):
                yield _with(node, ifs=[*node.ifs[:index], other, *node.ifs[index + 1 :]])
    if isinstance(node, ast.BoolOp):
        for rest in _without_one(node.values):
            yield _with(node, values=rest) if len(rest) > 1 else rest[0]
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        for operator in OPERATORS.get(type(node.op), []):
            yield _with(node, op=operator())
    if isinstance(node, ast.Compare):
        for index, old in enumerate(node.ops):
            for operator in OPERATORS[type(old)]:
                yield _with(node, ops=[*node.ops[:index], operator(), *node.ops[index + 1 :]])
    if isinstance(node, ast.Tuple | ast.List | ast.Set) and len(node.elts) > 1:
        for rest in _without_one(node.elts):
            yield _with(node, elts=rest)
    if isinstance(node, ast.Constant):
        for value in _other_values(node.value):
            yield ast.Constant(value)


def _other_conditions(test):
    return [ast.Constant(True), ast.Constant(False), ast.UnaryOp(ast.Not(), test)]


def _other_values(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1]
    if isinstance(value, float):
        return [value * 10, value / 10] if value else [1.0]
    if isinstance(value, str) and " " not in value.strip():  # a sentence may be worded freely
        return [f"{value}X"]
    return []


def _without_one(items):
    return [items[:index] + items[index + 1 :] for index in range(len(items))]


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _replaced(tree, node, replacement):
    """deepcopy takes what its memo holds for an object to be that object's copy."""
    return copy.deepcopy(tree, {id(node): replacement})


def _name(statement, node, replacement):
    if isinstance(replacement, ast.Pass):
        return f"drop: {_first_line(node)}"
    change = f"{_first_line(node)} -> {_first_line(replacement)}"
    return change if node is statement else f"{change}, in: {_first_line(statement)[:60]}"


def _first_line(node):
    return ast.unparse(node).strip().splitlines()[0].removesuffix(":")
