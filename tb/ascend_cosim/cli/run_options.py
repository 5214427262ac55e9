"""Gives a command a flag for each field of ``Options``."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Annotated, Any

import typer

from ascend_models.base.errors import UsageError
from ascend_models.settings.option_model import Option, OptionModel

from ..support.start_up import import_amaranth
from .status import Status

__all__ = ["with_run_options"]

_Command = Callable[..., Status]


def with_run_options(
    *, without: Collection[str] = (), interactive: bool = False
) -> Callable[[_Command], _Command]:
    """Spread the command's parameter ``options`` into flags, and gather them again for a call.

    ``without`` names the options that the command sets itself. Only an ``interactive`` command
    takes those that need a terminal.
    """

    def decorate(command: _Command) -> _Command:
        own = inspect.signature(command).parameters
        model: type[OptionModel] = own["options"].annotation
        taken = [
            each
            for each in model.declared().values()
            if each.name not in without and (interactive or not each.interactive)
        ]

        @wraps(command)
        def gathered(**arguments: Any) -> Status:
            given = {each.name: _value(each, arguments.pop(each.name)) for each in taken}
            try:
                options = model().changed(**given)
            except UsageError as error:  # As for any other flag, the command never starts.
                raise typer.TyperException(str(error)) from None
            import_amaranth()
            return command(options=options, **arguments)

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name, each in own.items()
            for parameter in (map(_parameter, taken) if name == "options" else [each])
        ]
        # typer reads both of these.
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathered

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    repeats = option.form in (tuple, Mapping)
    form: Any = list[str] if repeats else option.form
    flag = typer.Option(*option.flags, metavar=option.metavar, help=option.help)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if repeats else option.default,
        annotation=Annotated[form | None, flag],
    )


def _value(option: Option, parsed: Any) -> object:
    """A mapping comes as ``NAME=VALUE`` texts, of which a later one wins."""
    if option.form is not Mapping:
        return parsed
    values = {}
    for text in parsed or ():
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint=option.flags[0])
        values[name] = value
    return values
