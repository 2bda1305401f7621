"""Facts about counters and arguments, as formulas for isl, the integer set library.

isl takes only affine constraints, and `4*n*(i - k) + 4*(j - l) = 0` is not one. So a product is split by cases on
the row: `i - k` is -1, 0 or 1, and the rest is affine; or it is further off, and then `j - l` must make up two rows
or more. The loops' bounds usually rule out all cases but one. Each formula here holds at least wherever the fact
does, so "no solution" is always true.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

lazy import islpy

from cgra_map.dfg.ir.builder import Builder
from cgra_map.dfg.ir.polynomial import Polynomial, exact_polynomial
from cgra_map.dfg.ir.tree import Loop
from cgra_map.dfg.ir.value import Interval, Value

Renaming = Callable[[Value], Polynomial]
Solutions = Any  # an isl set

TRUE, FALSE = "0 = 0", "0 = 1"
_MOST_OPERATIONS = 1_000_000  # of isl, for one range
_HIGHEST_DEGREE = 3  # of a product that is split by cases
# Where a compare holds, its left side minus its right lies in one of these ranges.
_TESTS: dict[str, list[tuple[int | None, int | None]]] = {
    "icmp_slt": [(None, -1)],
    "icmp_before": [(None, -1)],
    "icmp_sge": [(0, None)],
    "icmp_beyond": [(0, None)],
    "icmp_eq": [(0, 0)],
    "icmp_ne": [(None, -1), (1, None)],
}


def all_of(formulas: Iterable[str]) -> str:
    kept = [each for each in dict.fromkeys(formulas) if each != TRUE]
    return FALSE if FALSE in kept else " and ".join(f"({each})" for each in kept) or TRUE


def any_of(formulas: Iterable[str]) -> str:
    kept = [each for each in dict.fromkeys(formulas) if each != FALSE]
    return TRUE if TRUE in kept else " or ".join(f"({each})" for each in kept) or FALSE


def _row_length(form: Polynomial) -> tuple[Value, Polynomial]:
    """An argument in one of the form's products, and the length of row that it stands for, such as `4*n + 4`."""
    for moving, coefficient in form.by_moving_part().items():
        if len(moving) == 1 and coefficient.degree == 1:
            content, stride = coefficient.without_content()
            return stride.atoms[0], stride * abs(content)
    longest = max(form.terms, key=lambda monomial: len(monomial))
    argument = min(longest, key=lambda atom: bool(atom.leaves))
    content, _ = Polynomial({key: scale for key, scale in form.terms.items() if argument in key}).without_content()
    return argument, Polynomial.of(argument) * abs(content)


def _rows_in(form: Polynomial, argument: Value, length: Polynomial) -> Polynomial:
    """The quotient by `length`, judged by the terms that have its argument."""
    rows = Polynomial()
    for monomial, scale in form.terms.items():
        if argument in monomial and scale % length.terms[argument,] == 0:
            at = monomial.index(argument)
            rows += Polynomial({monomial[:at] + monomial[at + 1 :]: scale // length.terms[argument,]})
    return rows


class Formulas:
    def __init__(self, build: Builder) -> None:
        self.build = build
        self.variables: dict[Value, None] = {}  # those named since the last set was made
        self._runs_at_least_once: dict[Loop, bool] = {}

    def _text(self, form: Polynomial) -> str:
        self.variables |= dict.fromkeys(form.atoms)
        terms = [f"{scale}*v{monomial[0].serial}" for monomial, scale in form.terms.items() if monomial]
        return " + ".join([*terms, str(form.constant)])

    def between(self, form: Polynomial, low: int | None, high: int | None, splits: int = _HIGHEST_DEGREE) -> str:
        """`low <= form <= high`; None is no bound."""
        least, most = form.interval
        low, high = least if low is None else max(low, least), most if high is None else min(high, most)
        if low > high:
            return FALSE
        if (low, high) == (least, most) or form.degree > splits:
            return TRUE
        if form.degree == 1:
            return f"{low} <= {self._text(form)} <= {high}"
        argument, length = _row_length(form)
        rows = _rows_in(form, argument, length)
        rest = form - rows * length

        def case(
            fewest: int | None, most_rows: int | None, taken: int, at_least: int | None, at_most: int | None
        ) -> str:
            return all_of(
                [
                    self.between(rows, fewest, most_rows, splits - 1),
                    self.between(rest + length * taken, at_least, at_most, splits - 1),
                ]
            )

        near = [case(taken, taken, taken, low, high) for taken in (-1, 0, 1)]
        far = [case(2, None, 2, None, high), case(None, -2, -2, low, None)]
        return any_of([*near, *far, self.between(length, None, -1, splits - 1)])

    def holding(self, condition: Value, renaming: Renaming = Polynomial.of) -> str:
        """Its affine compares; the rest of it is left out."""
        facts = []
        for test in self.build.conjuncts(condition):
            if test.op in _TESTS:
                a, b = (exact_polynomial(self.build, side) for side in test.args)
                if a is not None and b is not None:
                    gap = (a - b).replaced(renaming)
                    facts.append(any_of(self.between(gap, *ends, splits=1) for ends in _TESTS[test.op]))
        return all_of(facts)

    def runs_at_least_once(self, nest: Sequence[Loop]) -> bool:
        """Whether the innermost loop's limit is above 0 wherever the loop is entered."""
        *outer, loop = nest
        if loop not in self._runs_at_least_once:
            limit = exact_polynomial(self.build, loop.limit) if loop.limit else None
            is_proved = False
            if limit is not None:
                apart = Formulas(self.build)
                apart._runs_at_least_once = self._runs_at_least_once
                facts = [apart.inside(outer), apart.holding(loop.guard), apart.between(limit, None, 0)]
                is_proved = apart.solutions([], facts).is_empty()
            self._runs_at_least_once[loop] = is_proved
        return self._runs_at_least_once[loop]

    def runs_as_often_as_its_limit(self, nest: Sequence[Loop]) -> bool:
        """Whether the innermost loop's guard fails exactly where its limit is 0 or less."""
        *outer, loop = nest
        if not loop.limit or not self.runs_at_least_once(nest):
            return False
        limit = exact_polynomial(self.build, loop.limit)
        assert limit is not None
        failures = map(self.build.negate, self.build.conjuncts(loop.guard))
        return all(
            self.solutions([], [self.inside(outer), self.holding(each), self.between(limit, 1, None)]).is_empty()
            for each in failures
        )

    def inside(self, nest: Sequence[Loop], renaming: Renaming = Polynomial.of) -> str:
        """What holds of the counters in the body of these loops."""
        facts = []
        for depth, loop in enumerate(nest, 1):
            facts.append(self.holding(loop.guard, renaming))
            if loop.limit and (limit := exact_polynomial(self.build, loop.limit)) is not None:
                counter = renaming(loop.counter)
                below = self.between(counter - limit.replaced(renaming), None, -1, splits=1)
                is_proved = self.runs_at_least_once(nest[:depth])
                facts.append(below if is_proved else any_of([below, self.between(counter, 0, 0)]))
        return all_of(facts)

    def solutions(self, unknowns: Sequence[Polynomial], facts: Iterable[str]) -> Solutions:
        """An isl set whose first coordinates are these affine unknowns."""
        definitions = [f"u{at} = {self._text(form)}" for at, form in enumerate(unknowns)]
        ranges = [f"{atom.low} <= v{atom.serial} <= {atom.high}" for atom in self.variables]
        names = [*(f"u{at}" for at in range(len(unknowns))), *(f"v{atom.serial}" for atom in self.variables)]
        self.variables = {}
        return islpy.Set(f"{{ [{', '.join(names)}] : {all_of([*definitions, *ranges, *facts])} }}")


def with_bound(solutions: Solutions, unknown: int, low: int | None = None, high: int | None = None) -> Solutions:
    if low is not None:
        solutions = solutions.lower_bound_val(islpy.dim_type.set, unknown, islpy.Val(str(low)))
    if high is not None:
        solutions = solutions.upper_bound_val(islpy.dim_type.set, unknown, islpy.Val(str(high)))
    return solutions


def range_of(solutions: Solutions, unknown: int, most_operations: int = _MOST_OPERATIONS) -> Interval | None:
    """None if that takes isl too long, as exact extremes now and then do. The set must not be empty."""
    # Empty pieces are left out, since isl can count one as holding 0.
    pieces = [piece.to_set() for piece in solutions.get_basic_sets() if not piece.is_empty()]
    context = solutions.get_ctx()
    context.reset_operations()
    context.set_max_operations(most_operations)
    try:
        ends = [end for piece in pieces for end in (piece.dim_min_val(unknown), piece.dim_max_val(unknown))]
    except islpy.Error:
        return None
    finally:
        context.set_max_operations(0)
    numbers = [end.to_python() for end in ends]
    return min(numbers), max(numbers)
