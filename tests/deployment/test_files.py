"""The files in deploy/, as far as they can be checked without Docker, Kubernetes or SLURM."""

import copy
import re
import shlex
import tomllib
from functools import cache, partial
from importlib.metadata import files

import jsonschema
import pytest
import yaml
from dask.utils import parse_bytes
from distributed import Scheduler, SpecCluster, Worker, worker_memory
from distributed.cli import dask_scheduler, dask_worker

from deploy import slurm
from tests.support import ROOT
from xdomain_dask.cli import make_parser
from xdomain_dask.config import load_settings
from xdomain_dask.pipeline.bridges import choose_bridges

DEPLOY = ROOT / "deploy"
SLURM_FLAGS = ["--cores=4", "--memory=16GiB", "--walltime=08:00:00", "--interface=lo"]


def read_yaml(path):
    return yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def check_command(arguments):
    """Have the real program parse a command line."""
    program, *rest = arguments
    if program == "xdomain":
        make_parser().parse_args(rest)
    else:
        assert program == "dask"
        {"scheduler": dask_scheduler, "worker": dask_worker}[rest[0]].main.make_context(
            "", rest[1:]
        )


def closed(schema):
    """The operator's schemas accept any misspelt key. This one does not."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        schema["additionalProperties"] = False
    return schema


@cache
def operator_schema(kind):
    (crd,) = [f for f in files("dask-kubernetes") if f.match(f"crds/{kind.lower()}.yaml")]
    (version,) = read_yaml(crd.locate())["spec"]["versions"]
    assert version["name"] == "v1"
    spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
    return jsonschema.Draft4Validator(closed(spec))


@pytest.fixture(params=["cluster.yaml", "job.yaml"])
def manifest(request):
    return read_yaml(DEPLOY / "kubernetes" / request.param)


def cluster_of(manifest):
    return manifest["spec"]["cluster"]["spec"] if "job" in manifest["spec"] else manifest["spec"]


def test_manifests_fit_the_operators_definitions(manifest):
    assert manifest["apiVersion"] == "kubernetes.dask.org/v1"
    schema = operator_schema(manifest["kind"])
    schema.validate(manifest["spec"])

    misspelt = copy.deepcopy(manifest)
    cluster_of(misspelt)["worker"]["spec"]["containers"][0]["resources"]["limit"] = {}
    assert not schema.is_valid(misspelt["spec"])


def test_pods_run_real_commands_unprivileged_and_can_find_their_scheduler(manifest):
    cluster, name = cluster_of(manifest), manifest["metadata"]["name"]
    pods = [cluster["scheduler"], cluster["worker"], manifest["spec"].get("job")]
    for container in [c for pod in pods if pod for c in pod["spec"]["containers"]]:
        check_command(container["args"])
        assert container["securityContext"]["runAsNonRoot"]
    service = cluster["scheduler"]["service"]
    assert service["type"] == "ClusterIP"
    assert service["selector"]["dask.org/cluster-name"] == name
    policy = read_yaml(DEPLOY / "kubernetes/network-policy.yaml")
    assert name in policy["spec"]["podSelector"]["matchExpressions"][0]["values"]


def test_a_pods_worker_has_the_pods_memory_on_a_node_of_64_cores(manifest, monkeypatch):
    (container,) = cluster_of(manifest)["worker"]["spec"]["containers"]
    pod_memory = parse_bytes(container["resources"]["limits"]["memory"] + "B")
    on_node = partial(worker_memory.parse_memory_limit, total_cores=64)
    monkeypatch.setattr(worker_memory, "parse_memory_limit", on_node)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", pod_memory)
    flags = dask_worker.main.make_context("", container["args"][2:]).params
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = loopback | {name: flags[name] for name in ("nthreads", "memory_limit")}
    scheduler = {"cls": Scheduler, "options": loopback | {"dashboard": False}}
    with SpecCluster({0: {"cls": Worker, "options": options}}, scheduler) as cluster:
        (worker,) = cluster.scheduler.workers.values()
        assert worker.memory_limit == pod_memory


@pytest.fixture
def services():
    return read_yaml(DEPLOY / "compose.yaml")["services"]


def test_compose_publishes_on_loopback_and_never_the_schedulers_port(services):
    ports = [port.split(":") for s in services.values() for port in s.get("ports", [])]
    assert {host for host, _, _ in ports} == {"127.0.0.1"}
    assert {inside for _, _, inside in ports} == {"8333", "8787", "8888"}


def test_compose_has_no_default_password(services):
    secrets = {
        (service, name): value
        for service in services
        for name, value in services[service].get("environment", {}).items()
        if re.search("KEY|SECRET|TOKEN|PASSWORD", name)
    }
    assert {("s3", "AWS_SECRET_ACCESS_KEY"), ("jupyter", "JUPYTER_TOKEN")} <= secrets.keys()
    assert all(re.fullmatch(r"\$\{\w+:\?[^}]+\}", value) for value in secrets.values())


@pytest.mark.parametrize("name", ["scheduler", "worker"])
def test_compose_runs_real_commands(services, name):
    check_command([re.sub(r"\$\{\w+:-(.*)\}", r"\1", part) for part in services[name]["command"]])


def test_the_image_is_not_root_and_has_what_it_copies_and_installs():
    text = (DEPLOY / "Dockerfile").read_text()
    assert int(re.findall(r"^USER (.*)", text.rpartition("\nFROM ")[2], re.M)[-1]) > 0
    copied = {path for line in re.findall(r"^COPY (\w.*) ", text, re.M) for path in line.split()}
    admitted = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    assert copied == set(admitted)
    assert all((ROOT / path).exists() for path in copied)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (extras,) = re.findall(r"^ARG EXTRAS=(.*)", text, re.M)
    assert set(extras.split(",")) <= project["optional-dependencies"].keys()


def test_the_large_corpus_config_loads_and_names_its_bridges():
    domains = load_settings(None, DEPLOY / "large-corpus.toml").domains
    assert len(choose_bridges([*domains.periods], domains)) == len(domains.pairs) > 0


def test_the_slurm_job_has_its_limits_and_starts_encrypted_workers(tmp_path):
    args = slurm.parse([*SLURM_FLAGS, f"--logs={tmp_path}", "--", "build", "news", "--store=s"])
    with slurm.make_cluster(args) as cluster:
        script = cluster.job_script()
        assert cluster.scheduler.http_server.address == "127.0.0.1"
        _, _, _, *arguments = shlex.split(script.strip().splitlines()[-1])
        worker = dask_worker.main.make_context("", arguments).params
    for line in ("-t 08:00:00", "--cpus-per-task=4", "--mem=16G"):
        assert f"#SBATCH {line}\n" in script
    assert worker["scheduler"].startswith("tls://")
    assert (int(worker["n_workers"]), worker["nthreads"]) == (4, 1)
    assert worker["dashboard_address"].startswith("127.0.0.1:")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("build news --store=s --perod=1990", "--perod"),
        ("build news --store=s --workers=2", "without --scheduler or --workers"),
        ("status s", "a command that runs on a cluster"),
    ],
)
def test_the_slurm_launcher_refuses_a_mistake_before_it_queues(command, complaint, capsys):
    with pytest.raises(SystemExit):
        slurm.parse([*SLURM_FLAGS, "--", *command.split()])
    assert complaint in capsys.readouterr().err.splitlines()[-1]
