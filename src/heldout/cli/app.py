"""The list of commands, and the one place where an error becomes a message and an exit code."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from cyclopts import App, Group, Parameter
from cyclopts.exceptions import CycloptsError

from heldout.cli import explain, life_cycle, looking, modelling, score, start
from heldout.cli.output import command_line, show_error
from heldout.errors import HeldoutError, InputError
from heldout.shell import quoted

COMMANDS: dict[str, list[Any]] = {
    "Start": [start.demo, start.run, start.split],
    "Step by step": [
        modelling.audit,
        modelling.select,
        modelling.export,
        modelling.validate,
        modelling.test,
        modelling.predict,
    ],
    "After the first test": [
        life_cycle.add,
        life_cycle.labels,
        life_cycle.move,
        life_cycle.refit,
        life_cycle.columns,
        life_cycle.resplit,
    ],
    "Look at a study": [looking.status, looking.log, looking.verify, looking.report],
    "Without a study": [score.score, score.plan, explain.explain],
}

app = App(
    name="heldout",
    help="A machine-learning score that people can believe. Start with: heldout demo",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for title, commands in COMMANDS.items():
    group = Group.create_ordered(title)
    for position, command in enumerate(commands):
        app.command(command, group=group, sort_key=position)
app.register_install_completion_command()


def script() -> int:
    """`main` in a process of its own, where collecting the libraries' objects is wasted time."""
    if sys.getfilesystemencoding() == "ascii" and not all(map(str.isascii, sys.argv)):
        # These words cannot be read in this locale, so start again in Python's UTF-8 mode.
        words = [sys.executable, "-X", "utf8", "-P", "-m", "heldout", *sys.argv[1:]]
        os.execv(sys.executable, words)
    gc.set_threshold(100_000)
    code = main()
    gc.freeze()
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    command_line.set(" ".join(map(quoted, ["heldout", *words])))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not cost the user a result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(app(words, print_error=False, exit_on_error=False) or 0)
    except CycloptsError as error:
        problem: HeldoutError = InputError(f"{error}\nSee the options with --help.")
    except HeldoutError as error:
        problem = error
    except MemoryError:
        problem = InputError("Memory ran out. Finished steps are kept: free some, and try again.")
    except OSError as error:
        where = f": {path}" if (path := error.filename2 or error.filename) else ""
        problem = InputError(f"{error.strerror or error}{where}. Mend that and try again.")
    except KeyboardInterrupt:
        sys.stderr.write("\nInterrupted. Finished steps are kept.\n")
        return 130
    show_error(problem, as_json="--json" in words)
    return problem.exit_code
