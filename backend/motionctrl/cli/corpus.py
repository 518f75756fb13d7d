"""The commands that build a corpus from the user's own motion, and teach it to the model."""

import argparse
import os
from functools import partial
from pathlib import Path

from motionctrl.cli.common import AddParser, add_command, check_minutes, load_engine, progress_printer
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import check_writable

MAX_JOBS = 64


def add_commands(add_parser: AddParser) -> None:
    parser = add_parser("corpus", help="Build a corpus from your own motion, and look it over.")
    add_own = parser.add_subparsers(required=True, metavar="COMMAND").add_parser

    parser = add_command(add_own, "add", add)
    parser.add_argument("sources", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    parser.add_argument("-o", "--corpus", type=Path, required=True, metavar="DIR", help="made if need be")
    parser.add_argument(
        "--captions", type=Path, metavar="CSV", help="columns: file, caption, and start and end"
    )
    parser.add_argument(
        "--keyword", action="append", default=[], help="take only videos whose metadata has one"
    )
    parser.add_argument(
        "--blender", metavar="PROGRAM", help="to read FBX and glTF with; or a Python with bpy"
    )
    parser.add_argument(
        "--vlm", metavar="MODEL", help="a vision-language model, to caption clips from frames"
    )
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="files read at once")

    parser = add_command(add_own, "report", report)
    parser.add_argument("corpus", type=Path, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, default=Path("corpus.html"), metavar="FILE")
    parser.add_argument("--force", action="store_true", help="overwrite the report")

    parser = add_command(add_parser, "teach", teach)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder for the model"
    )
    parser.add_argument("--minutes", type=float, default=4.5, help="in all (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--progress", action="store_true", help="print how far it has come")


def add(options: argparse.Namespace) -> None:
    """Add BVH, FBX, glTF, AMASS and video files to a corpus, or go on after an interruption."""
    from motionctrl.importing.adding import Adding, files_in
    from motionctrl.importing.captions import key_of, read_table
    from motionctrl.importing.store import Store

    if not 1 <= options.jobs <= MAX_JOBS:
        raise MotionCtrlError(f"--jobs must be between 1 and {MAX_JOBS}, not {options.jobs}.")
    files, table = (
        files_in(options.sources, options.corpus),
        read_table(options.captions) if options.captions else {},
    )
    engine, looker = partial(load_engine, options), None
    if options.vlm:
        from motionctrl.importing.looking import Looker

        looker = Looker(options.vlm, engine().device)
    store = Store(options.corpus)
    tally = Adding(store, engine, table, options.keyword, options.blender, options.jobs, looker).run(files)
    for path, reason in tally.skipped:
        print(f"skipped {path}: {reason}")
    for name in sorted(table.keys() - {key_of(path.name) for path in files}):
        print(f"no file for the caption of {name!r}")
    print(f"Added {tally.added} clips, {tally.seconds / 60:.1f} min; {tally.known} files were there already.")
    if not (tally.added or tally.known):
        raise MotionCtrlError(f"Nothing was added: {tally.skipped[0][1]}.")


def report(options: argparse.Namespace) -> None:
    """Write one HTML page about a corpus: its sources, its words, and clips that play."""
    from motionctrl.importing.report import write_report

    check_writable(options.output, options.force)
    write_report(options.corpus, partial(load_engine, options), options.output, options.force)
    print(options.output)


def teach(options: argparse.Namespace) -> None:
    """Fine-tune a copy of the model on a corpus's captioned clips."""
    check_minutes(options.minutes)
    if options.threads < 1:
        raise MotionCtrlError(f"--threads must be 1 or more, not {options.threads}.")
    if options.output.exists():
        raise MotionCtrlError(
            f"{options.output} already exists; a model is never overwritten, so choose another name."
        )
    from motionctrl.training.lessons import read_lessons

    lessons = read_lessons(options.corpus)
    from motionctrl.training.teaching import teach_model

    teach_model(
        load_engine(options),
        lessons,
        options.output,
        options.minutes,
        options.seed,
        options.threads,
        progress_printer(options),
    )
    print(f"Taught {len(lessons.texts())} captions; use the model with --weights {options.output}")
