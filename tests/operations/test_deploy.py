"""Each file under deploy/ passes its own tool, and names only what Tamiz has."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from stream_app.alerts.metrics import AlertMetrics
from stream_app.commands import COMMANDS, settings_class
from stream_app.kafka.lifetime import GRACE_SECONDS
from stream_app.settings.flags import parse_flags
from stream_app.settings.sources import keys_of, load_settings
from stream_app.worker.metrics import WorkerMetrics
from stream_app.worker.settings import WorkerOptions

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
MANUAL = ROOT / "docs" / "operations.md"
MODERATORS = "ana=a-token-of-sixteen-or-more"
STOP_SECONDS = WorkerOptions().drain_timeout + GRACE_SECONDS


def tool(*words):
    if not shutil.which(words[0]):
        (pytest.fail if os.environ.get("CI", "").lower() in {"true", "1"} else pytest.skip)(f"needs {words[0]}")
    done = subprocess.run(words, capture_output=True, text=True, cwd=DEPLOY)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def named(pattern):
    files = [MANUAL, *(path for path in DEPLOY.rglob("*") if path.is_file())]
    return {name for path in files for name in re.findall(pattern, path.read_text(encoding="utf-8"))}


def settings_of(words, environment):
    """What the container's command would run with. Each variable must be one that it takes."""
    command, *flags = words
    assert {name.removeprefix("TAMIZ_").lower() for name in environment} <= keys_of(settings_class(command)).keys()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        return load_settings(command, parse_flags(command, flags))


def manifests(overlay):
    documents = yaml.safe_load_all(tool("kubectl", "kustomize", f"kubernetes/{overlay}"))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def rules():
    return yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"][0]["rules"]


@pytest.fixture
def services(monkeypatch):
    plugin = shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode
    with monkeypatch.context() as patch:
        patch.setenv("TAMIZ_MODERATORS", MODERATORS)
        words = ["docker", "compose"] if plugin else ["docker-compose"]
        return json.loads(tool(*words, "--profile", "dashboard", "config", "--format", "json"))["services"]


def test_compose_stays_on_loopback_without_passwords_and_can_scale(services):
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert not [name for each in services.values() for name in each.get("environment", ()) if "PASSWORD" in name]
    assert services["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert not {"ports", "container_name"} & services["worker"].keys()
    mounts = [each for service in services.values() for each in service.get("volumes", ()) if each["type"] == "bind"]
    assert all(Path(each["source"]).exists() for each in mounts)


def test_compose_gives_each_command_sound_settings_and_scrapes_their_ports(services):
    ours = {name: each for name, each in services.items() if "build" in each}
    settings = {name: settings_of(each["command"], each["environment"]) for name, each in ours.items()}
    assert settings.keys() == {"worker", "alerts", "dashboard"}
    for name, each in settings.items():
        assert f"//{each.brokers[0]}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        assert int(ours[name]["stop_grace_period"].removesuffix("s")) > STOP_SECONDS
    for job in yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]:
        [found] = job["dns_sd_configs"]
        assert settings[found["names"][0]].http_port == found["port"]


@pytest.mark.parametrize("overlay", ["base", "keda", "gpu"])
def test_every_pod_has_sound_settings_probes_and_resources(overlay):
    built = manifests(overlay)
    pods = {name: each["spec"]["template"] for (kind, name), each in built.items() if kind == "Deployment"}
    assert len(pods) == 3
    for name, pod in pods.items():
        [container] = pod["spec"]["containers"]
        environment = built["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"]
        own = {each["name"]: each.get("value", MODERATORS) for each in container.get("env", ())}
        settings = settings_of(container["args"], environment | own)
        assert (settings.http_host, settings.http_port) == ("0.0.0.0", container["ports"][0]["containerPort"])
        assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "http"}
        assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "http"}
        assert pod["spec"]["terminationGracePeriodSeconds"] > STOP_SECONDS
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        on_gpu = (overlay, name) == ("gpu", "tamiz-worker")
        assert container["image"] == ("tamiz:gpu" if on_gpu else "tamiz:cpu")
        assert on_gpu == ("nvidia.com/gpu" in container["resources"]["limits"]) == (own.get("TAMIZ_DEVICE") == "cuda")
    budget = built["PodDisruptionBudget", "tamiz-worker"]["spec"]
    assert budget["selector"]["matchLabels"] == pods["tamiz-worker"]["metadata"]["labels"]


def test_keda_scales_the_workers_on_their_groups_lag():
    built, worker = manifests("keda"), WorkerOptions()
    scaling = built["ScaledObject", "tamiz-worker"]["spec"]
    assert "replicas" not in built["Deployment", scaling["scaleTargetRef"]["name"]]["spec"]
    assert scaling["triggers"][0]["metadata"]["consumerGroup"] == worker.group
    assert scaling["maxReplicaCount"] == worker.partitions * len(worker.input_topics)


def test_the_image_installs_pinned_packages_from_what_the_build_sees_and_is_not_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert "-c constraints.txt" in dockerfile
    assert set(re.findall(r"EXTRA=(\w+)", dockerfile)) <= project["project"]["optional-dependencies"].keys()
    assert re.search(r"^USER [1-9]\d*:", dockerfile.rpartition("FROM")[2], re.MULTILINE)
    seen = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert {*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], "constraints.txt"} <= set(seen)
    assert all((ROOT / each).exists() for each in seen)


def test_prometheus_takes_its_configuration_and_each_alert_fires_when_it_should():
    tool("promtool", "check", "config", "prometheus/prometheus.yml")
    tool("promtool", "test", "rules", "prometheus/rules.test.yml")


def test_every_alert_has_a_test_and_an_entry_in_the_manual():
    for path in (DEPLOY / "prometheus/rules.test.yml", MANUAL):
        assert set(re.findall(r"Tamiz[A-Z]\w+", path.read_text())) == {rule["alert"] for rule in rules()}


def test_the_dashboards_queries_are_promql(tmp_path):
    panels = json.loads((DEPLOY / "grafana/dashboards/tamiz.json").read_text())["panels"]
    queries = [each["expr"].replace("$__rate_interval", "1m") for panel in panels for each in panel["targets"]]
    recorded = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (file := tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": recorded}]}))
    assert f"{len(queries)} rules found" in tool("promtool", "check", "rules", file)


def test_every_metric_named_exists():
    endings = {"counter": ["_total"], "histogram": ["", "_bucket", "_sum", "_count"], "gauge": [""]}
    families = [*WorkerMetrics(dict).registry.collect(), *AlertMetrics().registry.collect()]
    existing = {family.name + ending for family in families for ending in endings[family.type]}
    assert {"tamiz_lag_records"} < named(r"\btamiz_[a-z_]+") <= existing


def test_every_setting_named_exists():
    existing = {key for command in COMMANDS for key in keys_of(settings_class(command))} | {"config"}
    assert {"brokers"} < {name.lower() for name in named(r"\bTAMIZ_([A-Z_]+)")} <= existing


def test_every_command_in_the_manual_parses():
    lines = re.findall(r"^tamiz (\w+)([^#|>\n]*)", MANUAL.read_text(), re.MULTILINE)
    assert lines
    for command, flags in lines:
        load_settings(command, parse_flags(command, flags.split()))
