"""A real mail server that insists on TLS and a password, and prints each mail as a line of JSON.

Usage: mail_server.py starttls|tls PORT PASSWORD, in a folder with server.crt and server.key.
"""

import email
import email.policy
import json
import ssl
import sys

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

mode, port, password = sys.argv[1:]


class Printer:
    async def handle_DATA(self, _server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail = {
            "signed_in": session.authenticated,
            "from": message["From"],
            "to": envelope.rcpt_tos,
            "subject": message["Subject"],
            "text": message.get_content(),
        }
        print(json.dumps(mail), flush=True)
        return "250 OK"


def authenticate(_server, _session, _envelope, _mechanism, login):
    is_right = (login.login, login.password) == (b"pay@example.com", password.encode())
    return AuthResult(success=is_right, handled=False)


context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
context.load_cert_chain("server.crt", "server.key")
encryption = {
    "starttls": {"tls_context": context, "require_starttls": True},
    # aiosmtpd counts only STARTTLS as TLS.
    "tls": {"ssl_context": context, "auth_require_tls": False},
}
Controller(Printer(), "127.0.0.1", int(port), authenticator=authenticate, auth_required=True, **encryption[mode]).start()
print("ready", flush=True)
sys.stdin.read()
