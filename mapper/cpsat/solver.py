"""CP-SAT, set up for models that are small and solved many times."""

from ortools.sat.python import cp_model


def solved(model: cp_model.CpModel, effort: float, **parameters: float) -> cp_model.CpSolver | None:
    """The solver with a solution, if it finds one within `effort` of its deterministic seconds."""
    solver = cp_model.CpSolver()
    settings = solver.parameters
    settings.num_workers, settings.max_deterministic_time = 1, effort
    settings.cp_model_probing_level = settings.symmetry_level = 0
    settings.cp_model_presolve = settings.catch_sigint_signal = False
    for name, value in parameters.items():
        setattr(settings, name, value)
    return solver if solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None
