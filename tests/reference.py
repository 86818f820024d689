"""Write docs/commands.md from the commands' own help: `python -m tests.reference`."""

from pathlib import Path

from heldout.cli.app import COMMANDS, app

_INTRODUCTION = """\
# Commands

Generated from the commands' help by `python -m tests.reference`. Exit codes and JSON keys are in
[Studies](studies.md#exit-codes-and-json).
"""


def reference():
    """A group of options that several commands share is listed once, at the end."""
    lines, shared = [_INTRODUCTION], {}
    for command in (one for group in COMMANDS.values() for one in group):
        own, groups = [], {}
        for argument in app[command.__name__].assemble_argument_collection(
            default_parameter=app.default_parameter, parse_docstring=True
        ):
            if argument.show:
                group = argument.parameter.group[0].name
                is_own = group in ("Arguments", "Parameters")
                (own if is_own else groups.setdefault(group, [])).append(_row(argument))
        for group, rows in groups.items():
            shared[group] = list(dict.fromkeys([*shared.get(group, []), *rows]))
        lines += [f"## {command.__name__}\n", command.__doc__.splitlines()[0] + "\n", _table(own)]
        links = [f"[{group}](#options-{group.lower().replace(' ', '-')})" for group in groups]
        lines += [f"Also: {', '.join(links)}.\n"] if links else []
    for group, rows in shared.items():
        lines += [f"## Options: {group}\n", _table(rows)]
    return "\n".join(lines)


def _row(argument):
    names = ", ".join(f"`{name}`" for name in argument.names)
    choices = ", ".join(f"`{choice}`" for choice in argument.get_choices() or ())
    meaning = " ".join((argument.parameter.help or "").split()).replace("<", "&lt;")
    return f"| {names} | {meaning}{f' One of {choices}.' if choices else ''} |"


def _table(rows):
    return "\n".join(["| Option | Meaning |", "| --- | --- |", *rows, ""])


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/commands.md").write_text(reference(), encoding="utf-8")
