"""The `motionctrl` command."""

import argparse
import atexit
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from motionctrl import __version__
from motionctrl.cli import capturing, corpus, motion, serving, tools
from motionctrl.cli.common import stop_after
from motionctrl.core.errors import MotionCtrlError


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(suggest_on_error=True, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message[:300]} (see --help)\n")


def program() -> NoReturn:
    """`main`, as a process that ends without unloading its modules: that is slow, and Triton then reports leaks."""
    statuses: list[int] = []

    @atexit.register  # before the libraries' own, so that it runs last
    def leave() -> None:
        if statuses:
            sys.stdout.flush()
            os._exit(statuses[0])

    statuses.append(main())
    sys.exit(statuses[0])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="motionctrl", description="Character animation from a sentence. Times are in seconds."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    motion.add_commands(commands.add_parser)
    capturing.add_commands(commands.add_parser)
    serving.add_commands(commands.add_parser)
    corpus.add_commands(commands.add_parser)
    tools.add_commands(commands.add_parser)
    options = _parse(parser, list(sys.argv[1:] if arguments is None else arguments), commands.choices)
    try:
        if options.parent:
            stop_after(options.parent)
        options.run(options)
    except MotionCtrlError as error:
        print(f"motionctrl: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parse(parser: Parser, arguments: list[str], commands: dict[str, Parser]) -> argparse.Namespace:
    """A prompt may stand after options, which argparse allows only for a parser without subcommands."""
    if arguments and arguments[0] in commands and arguments[0] != "corpus":
        return commands[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)
