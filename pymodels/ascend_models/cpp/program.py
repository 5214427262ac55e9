"""A C++ project as a ``Program``, whose host is the project's ``main``."""

import inspect
from collections.abc import Mapping
from functools import partial

from ..base.errors import UsageError
from ..engine.world import World
from ..host.host import current_host
from ..settings.programs import Program, Settings
from .project import Project
from .running import Built

__all__ = ["cpp_program"]

_DEFAULT_CHIP, _DEFAULT_PES = "950", 2


def cpp_program(project: Project, name: str) -> Program:
    """Each name in braces in the arguments and the macros is one of its parameters."""

    def build(world: World) -> Built:
        return Built(world, project, has_host=True)

    def main(**_: object) -> None:
        current_host().world.state(build).run_main()

    defaults = project.options
    for unused in defaults.params.keys() - set(project.parameters):
        raise UsageError(f"the parameter {unused} has a default, but no {{{unused}}} uses it")
    main.__name__ = name
    main.__doc__ = f"C++: {', '.join(file.name for file in project.files)}"
    main.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [_parameter(each, defaults.params) for each in project.parameters]
    )
    return Program(
        main=main,
        chip=project.chip or _DEFAULT_CHIP,
        pes=_DEFAULT_PES if defaults.pes is None else defaults.pes,
        validate=partial(_validate, project),
        traffic=defaults.traffic,
    )


def _parameter(name: str, defaults: Mapping[str, object]) -> inspect.Parameter:
    try:
        default = defaults.get(name, inspect.Parameter.empty)
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
    except ValueError:
        raise UsageError(f"{{{name}}} cannot be a parameter; choose another name") from None


def _validate(project: Project, settings: Settings) -> None:
    project.sources(settings, has_host=True)
    project.invocation(settings, 0)
    project.flags()
