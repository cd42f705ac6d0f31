"""A receiver for the `stellargate` profile that verifies, deduplicates and answers fast.

WEBHOOK_SECRET=whsec_… python3 examples/receiver.py [PORT]
"""

import hmac
import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MAX_AGE_SECS = 300
MAX_BODY_BYTES = 1 << 20
SECRET = os.environ["WEBHOOK_SECRET"].encode()


def is_genuine(timestamp: str, signature: str, body: bytes) -> bool:
    """`body` is the bytes as they came: parsing and printing them again would change them."""
    wanted = hmac.new(SECRET, f"{timestamp}.".encode() + body, "sha256").hexdigest()
    is_signed = hmac.compare_digest(wanted.encode(), signature.encode())
    return is_signed and abs(time.time() - int(timestamp)) <= MAX_AGE_SECS


def keep(event_id: str, body: bytes) -> bool:
    """Stores the event, and says whether it is new. The primary key decides, so retries cannot race."""
    with closing(sqlite3.connect("inbox.db")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS inbox (event_id TEXT PRIMARY KEY, body BLOB)")
        return db.execute("INSERT OR IGNORE INTO inbox VALUES (?, ?)", (event_id, body)).rowcount == 1


class Receiver(BaseHTTPRequestHandler):
    def answer(self, status: int) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return self.answer(413)
        body = self.rfile.read(int(length))
        timestamp = self.headers.get("X-StellarGate-Timestamp", "")
        if not is_genuine(timestamp, self.headers.get("X-StellarGate-Signature", ""), body):
            return self.answer(401)
        event = json.loads(body)
        is_new = keep(event["event_id"], body)
        self.answer(204)

        # Slow work comes after the answer. Events that you do not know are no error.
        if is_new and event["event"] in ("payment.completed", "payment.overpaid"):
            order = event["reference_id"] or event["payment_id"]
            print(f"ship {order}: {event['paid_amount']} {event['asset']}", flush=True)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 4000), Receiver)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
