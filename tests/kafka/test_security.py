import asyncio

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from pydantic import ValidationError

from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.settings import KafkaSettings
from tests.fixtures.apache_kafka import ApacheKafka, free_port
from tests.fixtures.wire import Wire
from tests.fixtures.workers import Fleet, post

PASSWORD = "correct-horse-battery"
LOGIN = {"sasl_username": "tamiz", "sasl_password": PASSWORD}


def pkcs8(certificate, password=None):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder, authority, stranger = tmp_path_factory.mktemp("pems"), trustme.CA(), trustme.CA()
    client = authority.issue_cert("tamiz")
    files = {
        "ca": authority.cert_pem.bytes(),
        "other-ca": stranger.cert_pem.bytes(),
        "client": client.cert_chain_pems[0].bytes(),
        "client-key": pkcs8(client, PASSWORD),
        "stranger": stranger.issue_cert("tamiz").private_key_and_cert_chain_pem.bytes(),
    }
    for name, host in (("broker", "127.0.0.1"), ("misnamed", "kafka.example")):
        certificate = authority.issue_cert(host)
        files[name] = pkcs8(certificate) + certificate.cert_chain_pems[0].bytes()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def secured(java, pems):
    listeners = {"TLS": "SSL", "MUTUAL": "SSL", "MISNAMED": "SSL", "LOGIN": "SASL_SSL", "BARE": "SASL_PLAINTEXT"}
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    plain = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_tamiz="{PASSWORD}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pems / "broker",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pems / "ca",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": pems / "misnamed",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.bare.sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.bare.scram-sha-512.sasl.jaas.config": scram,
    }
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name=tamiz,password={PASSWORD}]" for bits in (256, 512)]
    server = ApacheKafka(listeners=listeners | {"ASTRAY": "PLAINTEXT"}, properties=properties, format_options=users)
    astray = server.properties["listeners"].replace(server.addresses["ASTRAY"], f"127.0.0.1:{free_port()}")
    server.properties["advertised.listeners"] = astray
    with server:
        yield server


def located(settings, pems):
    return {name: pems / value if name.endswith("_file") else value for name, value in settings.items()}


TRUST = {"tls_ca_file": "ca"}
MUTUAL = TRUST | {"tls_cert_file": "client", "tls_key_file": "client-key", "tls_key_password": PASSWORD}


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        pytest.param("TLS", TRUST, id="tls"),
        pytest.param("MUTUAL", MUTUAL, id="mutual-tls"),
        pytest.param("LOGIN", TRUST | LOGIN | {"sasl_mechanism": "PLAIN"}, id="plain"),
        pytest.param("LOGIN", TRUST | LOGIN | {"sasl_mechanism": "SCRAM-SHA-256"}, id="scram-256"),
        pytest.param(
            "BARE",
            {"sasl_mechanism": "scram-sha-512", "sasl_username": "tamiz", "sasl_password_file": "password"},
            id="scram-512-from-a-file",
        ),
    ],
)
def test_a_worker_labels_posts_and_prints_no_secret(secured, pems, listener, settings, unique, tmp_path, tiny_bundle):
    (pems / "password").write_text(f"{PASSWORD}\n")
    with Fleet(Wire(secured.address), unique, tmp_path, tiny_bundle) as fleet:
        worker = fleet.start(brokers=secured.addresses[listener], log_level="debug", **located(settings, pems))
        worker.wait_ready()
        fleet.send([post(1, "you are an idiot")])
        assert [event["label"] for event in fleet.read("labelled", at_least=1)] == ["OFP"]
        worker.stop()
        assert fleet.lag() == 0
        assert PASSWORD not in worker.log


REFUSED = [
    ("TLS", {"tls": True}, "certificate is not trusted"),
    ("TLS", {"tls_ca_file": "other-ca"}, "certificate is not trusted"),
    ("MISNAMED", TRUST, "mismatch"),
    ("ASTRAY", {}, "advertised.listeners"),
    ("TLS", {}, "TLS"),
    ("PLAINTEXT", TRUST, "TLS"),
    ("MUTUAL", TRUST, "client certificate"),
    ("MUTUAL", TRUST | {"tls_cert_file": "stranger"}, "client certificate"),
    ("MUTUAL", MUTUAL | {"tls_key_password": "wrong-password"}, "tls_key_password"),
    ("LOGIN", TRUST, "SASL login"),
    ("LOGIN", TRUST | LOGIN | {"sasl_mechanism": "PLAIN", "sasl_password": "wrong-password"}, "login of 'tamiz'"),
    ("BARE", LOGIN | {"sasl_mechanism": "SCRAM-SHA-512", "sasl_password": "wrong-password"}, "login of 'tamiz'"),
    ("BARE", LOGIN | {"sasl_mechanism": "PLAIN"}, "does not offer SASL PLAIN"),
    ("PLAINTEXT", LOGIN | {"sasl_mechanism": "PLAIN"}, "does not offer SASL PLAIN"),
]


def test_a_refused_connection_names_its_cause_and_nothing_else(secured, pems, caplog):
    async def refusal(listener, settings):
        settings = KafkaSettings(brokers=(secured.addresses[listener],), connect_timeout=8, **located(settings, pems))
        with pytest.raises(BrokerError) as raised:
            await Cluster(settings).check()
        return str(raised.value)

    async def refusals():
        # Together, because a closed connection is tried again for the whole timeout.
        return await asyncio.gather(*(refusal(listener, settings) for listener, settings, _ in REFUSED))

    for (*_, cause), message in zip(REFUSED, asyncio.run(refusals()), strict=True):
        assert cause in message
        assert PASSWORD not in message
        assert "wrong-password" not in message
    assert not caplog.records


@pytest.mark.parametrize(
    "settings",
    [LOGIN, {"sasl_mechanism": "PLAIN"}, {"brokers": ("kafka://host:9092",)}, {"brokers": ("host:port",)}],
)
def test_half_a_login_or_a_malformed_broker_is_refused(settings):
    with pytest.raises(ValidationError):
        KafkaSettings(**settings)
