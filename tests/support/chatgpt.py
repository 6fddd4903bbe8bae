"""The scripted model behind a ChatGPT login, on loopback: TLS, a WebSocket, and refresh tokens that work once.

Every token is made up. It speaks the format that real Codex accepts, and says nothing of what OpenAI's servers do.
"""

import base64
import ipaddress
import json
import ssl
import threading
import time
import uuid
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from websockets.frames import Opcode
from websockets.server import ServerProtocol

from tests.support import standin
from tests.support.standin import Fail, Request, Say, StandIn

_DAY = 86_400
_EXPIRED = {
    "message": "Provided authentication token is expired. Please try signing in again.",
    "code": "token_expired",
}
_REUSED = {"message": "Your refresh token has already been used.", "code": "refresh_token_reused"}


class ChatGptStandIn(StandIn):
    def __init__(self, home):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.home = home
        self.url = self.url.replace("http:", "https:")
        self.socket = _tls(home).wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.access_tokens = set()
        self.refresh_token = "first"
        self.refusals = 0  # of a refresh token that had been used
        self.renewal = threading.Event()  # a renewed token is handed out once this is set
        self.renewal.set()
        self.plan = "plus"
        self.policy = None  # an organisation's requirements.toml

    def log_in(self):
        """Write the user's login and configuration. Returns the variables that Codex needs to reach us."""
        token = self.new_token()
        tokens = {"id_token": token, "access_token": token, "refresh_token": self.refresh_token, "account_id": "acct"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        (self.home / ".codex/auth.json").write_text(json.dumps(login))
        (self.home / ".codex/config.toml").write_text(
            f'chatgpt_base_url = "{self.url}/backend-api/"\nopenai_base_url = "{self.url}/backend-api/codex"\n'
            "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n"
        )
        (self.home / "no-certificates").mkdir(exist_ok=True)
        return {
            "CODEX_CA_CERTIFICATE": str(self.home / "authority.pem"),
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{self.url}/oauth/token",
            "SSL_CERT_DIR": str(self.home / "no-certificates"),  # or it reads all of the system's for each connection
        }

    def new_token(self):
        account = {"chatgpt_plan_type": self.plan, "chatgpt_account_id": "acct", "chatgpt_user_id": "user"}
        claims = {"exp": int(time.time()) + _DAY, "jti": uuid.uuid4().hex, "https://api.openai.com/auth": account}
        parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "none"}, claims)]
        token = ".".join([*parts, "c2ln"]).replace("=", "")
        self.access_tokens.add(token)
        return token

    def renew(self, refresh_token):
        with self._lock:
            if refresh_token != self.refresh_token:
                self.refusals += 1
                return None
            self.refresh_token = uuid.uuid4().hex
        self.renewal.wait(60)
        token = self.new_token()
        return {"access_token": token, "id_token": token, "refresh_token": self.refresh_token}


class _Handler(standin._Handler):
    def do_GET(self):
        server = self.server
        if self.headers.get("Authorization", "").removeprefix("Bearer ") not in server.access_tokens:
            self._refuse(Fail(401, _EXPIRED))
        elif self.headers.get("Upgrade"):
            self._converse()
        elif "accounts/check" in self.path:
            routing = dict.fromkeys(("workspace_backend_origin", "account_routing_override"), "NO_CONSTRAINT")
            account = {"id": "acct", "plan_type": server.plan, **routing}
            self._send({"accounts": [account], "default_account_id": "acct", "account_ordering": ["acct"]})
        elif "config/bundle" in self.path:
            policy = {"id": "policy", "name": "The company's", "contents": server.policy or ""}
            self._send({"requirements_toml": {"enterprise_managed": [policy]}})
        else:
            self._refuse(Fail(404))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/oauth/token"):
            return self._refuse(Fail(401, _EXPIRED))
        tokens = self.server.renew(json.loads(body)["refresh_token"])
        return self._send(tokens) if tokens else self._refuse(Fail(401, _REUSED))

    def _send(self, document):
        data = json.dumps(document).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _converse(self):
        """On a WebSocket, a request that continues a response holds only what is new."""
        socket = ServerProtocol(max_size=None)
        head = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        socket.receive_data(f"{self.requestline}\r\n{head}\r\n".encode())
        socket.send_response(socket.accept(socket.events_received()[0]))
        history = []
        while True:
            self.wfile.write(b"".join(socket.data_to_send()))
            data = self.rfile.read1()
            if not data:
                return
            socket.receive_data(data)
            for frame in socket.events_received():
                body = json.loads(frame.data) if frame.opcode is Opcode.TEXT else {}
                if body.get("type") == "response.create":
                    history = [*(history if body.get("previous_response_id") else ()), *body["input"]]
                    for event in self._events(Request(body | {"input": history}, len(frame.data), dict(self.headers))):
                        socket.send_text(json.dumps(event).encode())

    def _events(self, request):
        if request.body.get("generate") is False:  # Codex only warms the connection
            created, _, completed = standin.events(Say(""), request)
            return [created, completed]
        step = self.server.play(request)
        if isinstance(step, Fail):
            return [{"type": "error", "status": step.status, "error": step.error}]
        return standin.events(step, request)


def _tls(folder):
    """A context for 127.0.0.1, signed by a new authority whose certificate is left in the folder."""
    authority_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())

    def certificate(name, public_key, extension):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=authority"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=public_key,
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        signed = builder.add_extension(extension, critical=False).sign(authority_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    may_sign = x509.BasicConstraints(ca=True, path_length=None)
    (folder / "authority.pem").write_bytes(certificate("authority", authority_key.public_key(), may_sign))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(certificate("server", key.public_key(), loopback) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context
