"""The `tamiz` command."""

import difflib
import os
import signal
import sys
from collections.abc import Sequence

from schemas.errors import TamizError
from stream_app.commands import COMMANDS, command_module

WRONG_USE = 2


def _overview() -> str:
    commands = "\n".join(f"  {name:<11}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: tamiz COMMAND [flags]\n\nStreaming moderation: raw posts in, labelled events out.\n\n"
        f"commands:\n{commands}\n\ntamiz COMMAND --help lists a command's settings, and tamiz --version the version."
    )


def _fail(message: object, status: int = 1) -> int:
    print(f"tamiz: {message}", file=sys.stderr)
    return status


def _run(command: str, words: Sequence[str]) -> int:
    from stream_app.logs import configure_logging
    from stream_app.settings.flags import parse_flags
    from stream_app.settings.sources import SettingsError, load_settings

    try:
        flags = parse_flags(command, words)
        config = flags.pop("config", None)
        settings = load_settings(command, flags, config)
    except SettingsError as error:
        return _fail(error, WRONG_USE)
    configure_logging(settings.log_level, settings.log_format)
    status: int = command_module(command).run(settings)
    return status


def _dispatch(words: Sequence[str]) -> int:
    match words:
        case [] | ["-h" | "--help" | "help"]:
            print(_overview(), file=sys.stdout if words else sys.stderr)
            return 0 if words else WRONG_USE
        case ["--version" | "version"]:
            from importlib.metadata import version

            print(f"tamiz {version('tamiz')}")
            return 0
        case ["help", command]:
            return _dispatch([command, "--help"])
        case [command, *rest] if command in COMMANDS:
            return _run(command, rest)
    close = difflib.get_close_matches(words[0], COMMANDS, n=1)
    hint = f"did you mean {close[0]}?" if close else "see tamiz --help"
    return _fail(f"there is no command {words[0].partition('=')[0]}; {hint}", WRONG_USE)


def main(words: Sequence[str] | None = None) -> int:
    try:
        status = _dispatch(sys.argv[1:] if words is None else words)
        sys.stdout.flush()
        return status
    except TamizError as error:
        return _fail(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error)
