"""Gives an OpenCode server one prompt, and keeps it running until its second turn has ended."""

from __future__ import annotations

import http.client
import signal
import subprocess
import sys


def main(prompt: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped before a second turn ended"))
    serve = ["opencode", "serve", "--hostname", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stdout or [] if "listening on" in line).split()[-1]
            connection = http.client.HTTPConnection(url.removeprefix("http://"))
            connection.request("GET", "/event")
            idles = (line for line in connection.getresponse() if b'"session.idle"' in line)
            subprocess.run(["opencode", "run", "--attach", url, prompt], check=True)
            for _ in range(2):
                next(idles)
        finally:
            server.kill()


if __name__ == "__main__":
    main(sys.argv[1])
