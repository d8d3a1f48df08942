"""The wheel's `lsphook` command, which starts the binary beside it. The hooks do not use it."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "lsphook")
    if os.name != "nt":
        os.execv(program, [program, *sys.argv[1:]])
    # On Windows, `execv` does not wait for the program.
    import signal
    import subprocess

    # The program gets the Ctrl-C too, and this process must stay to pass its exit status on.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([f"{program}.exe", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
