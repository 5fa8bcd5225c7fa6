"""Certificates, and a broker's listeners for TLS and SASL."""

import subprocess
from pathlib import Path

from .machine import free_port

MODULES = "org.apache.kafka.common.security"


def make_certificate(folder: Path, name: str, signer: str | None = None) -> None:
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "30",
        "-subj",
        f"/CN={name}",
    ]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    if signer:
        command += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"]
        command += [
            "-addext",
            "basicConstraints=CA:FALSE",
            "-addext",
            "subjectAltName=IP:127.0.0.1,DNS:localhost",
        ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def secure_listeners(settings: dict[str, str | int], folder: Path) -> dict[str, str]:
    """Adds them to `settings`, and returns their addresses by name."""
    for name, signer in (("ca", None), ("other-ca", None), ("broker", "ca"), ("client", "ca")):
        make_certificate(folder, name, signer)
    store = folder / "broker-store.pem"
    store.write_text((folder / "broker.key").read_text() + (folder / "broker.pem").read_text())

    addresses = {}
    for name, protocol in (
        ("TLS", "SSL"),
        ("MTLS", "SSL"),
        ("SASL", "SASL_SSL"),
        ("ASTRAY", "PLAINTEXT"),
    ):
        address = addresses[name] = f"127.0.0.1:{free_port()}"
        # ASTRAY advertises a port on which nothing listens.
        advertised = f"127.0.0.1:{free_port()}" if name == "ASTRAY" else address
        settings["listeners"] = f"{settings['listeners']},{name}://{address}"
        settings["advertised.listeners"] = (
            f"{settings['advertised.listeners']},{name}://{advertised}"
        )
        settings["listener.security.protocol.map"] = (
            f"{settings['listener.security.protocol.map']},{name}:{protocol}"
        )
    scram = f"{MODULES}.scram.ScramLoginModule required;"
    settings |= {
        # Everybody may do everything, until a test denies the user "app" a right.
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(store),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "listener.name.mtls.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl.plain.sasl.jaas.config": f'{MODULES}.plain.PlainLoginModule required user_app="app-secret";',
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
        # Takes unsigned tokens, checks their expiry, and ends a connection when its token does.
        "listener.name.sasl.oauthbearer.sasl.jaas.config": f'{MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
        "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 3600000,
    }
    return addresses
