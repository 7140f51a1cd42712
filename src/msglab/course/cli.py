"""The msglab command. Each subcommand imports what it needs, so that the others start quickly."""

import argparse
import io
import sys
from pathlib import Path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="msglab", description="A course on the Claude Messages API."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    start = commands.add_parser(
        "start",
        help="copy the lessons to a work folder and open them in JupyterLab",
        usage="msglab start [DIR] [--copy-only] [JUPYTERLAB OPTIONS]",
        description="DIR is ./work by default. Your files are never overwritten. Other options, "
        "such as --port 9000 or --no-browser, go to JupyterLab.",
        allow_abbrev=False,
    )
    start.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")

    run = commands.add_parser("run", help="run the course, or some notebooks, headless")
    run.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="a file, or a lesson's number"
    )
    run.add_argument("--html", type=Path, metavar="DIR", help="also write a static site")

    grade = commands.add_parser("grade", help="mark a folder of submissions; this runs their code")
    grade.add_argument("folder", type=Path, metavar="DIR")
    grade.add_argument(
        "--out", type=Path, default=Path("grades"), metavar="DIR", help="default: ./grades"
    )
    grade.add_argument(
        "--lessons",
        nargs="+",
        default=[],
        metavar="NN",
        help="default: those that anyone handed in",
    )
    grade.add_argument(
        "--timeout", type=int, default=30, metavar="SECONDS", help="for one cell; default: 30"
    )

    build = commands.add_parser("build", help="make the learner's edition from notebooks/source")
    build.add_argument("lessons", nargs="*", metavar="LESSON")
    build.add_argument(
        "--solved", type=Path, metavar="DIR", help="write solved notebooks here instead"
    )
    return parser


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    args, others = parser.parse_known_args(argv)
    if others and args.command != "start":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # a name in Hangul must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return 0 if _dispatch(args, others) else 1
    except (ValueError, OSError) as error:
        print(f"msglab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _dispatch(args: argparse.Namespace, others: list[str]) -> bool:
    if args.command == "start":
        from .start import copy_lessons, open_lab

        folder = Path(others.pop(0) if others and not others[0].startswith("-") else "work")
        copy_lessons(folder)
        if not args.copy_only:
            open_lab(folder, others)
    elif args.command == "grade":
        from .grade import grade

        grade(args.folder, args.out, args.lessons, args.timeout)
    elif args.command == "build" and args.solved:
        from .start import write_solved

        write_solved(args.solved, args.lessons)
    else:
        from .run import build, run

        return build(args.lessons) if args.command == "build" else run(args.notebooks, args.html)
    return True
