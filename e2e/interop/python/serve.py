"""The loop of every Python driver. The Go package "driver" defines the JSON lines that pass here."""

import json
import os
import sys
import threading


class Server:
    """Carries out each command with the subclass's method of that name."""

    def __init__(self):
        # Standard output is kept for events, whatever the library prints.
        self.events = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self.emitting = threading.Lock()

    def serve(self):
        """Runs each command on a thread of its own, and ends the process when standard input ends."""
        for line in sys.stdin:
            threading.Thread(target=self.run, args=[json.loads(line)]).start()
        os._exit(0)

    def run(self, command):
        event = {"id": command.pop("id")}
        [(verb, argument)] = command.items()
        try:
            event.update(getattr(self, verb)(argument) or {})
        except Exception as e:
            event["error"] = f"{type(e).__name__}: {e}"
        self.emit(event)

    def emit(self, event):
        with self.emitting:
            print(json.dumps(event), file=self.events, flush=True)
