"""What `python -m infra package` writes, checked for what real AWS wants and emulators forgive."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from infra import bundle, target
from silkline import UsageError
from tests.support.driving import wait_for
from tests.support.postgres import free_port
from tests.support.stack import ROOT, settings_of
from tests.support.web import Browser

pytestmark = pytest.mark.xdist_group("template")

OWN = {"DATABASE_HOST": "db.test", "DATABASE_PASSWORD": "hunter2hunter2"}
VARIANTS = {
    "managed": {},
    "pausing, every option": {
        "AWS_DATABASE": "pausing",
        "MAIL_HOST": "ses",
        "AWS_MULTI_AZ": "yes",
        "AWS_DOMAIN": "search.a.test",
        "AWS_CERTIFICATE": "arn:aws:acm:us-east-1:123456789012:certificate/1",
        "AWS_ALARM_EMAIL": "a@a.test",
        "AWS_MONTHLY_BUDGET": "80",
        "AWS_LOG_DAYS": "10",
        "AWS_OPENSEARCH_DOMAIN": "arn:aws:es:us-east-1:123456789012:domain/docs",
    },
    "managed, restored": {"AWS_MULTI_AZ": "yes", "AWS_NAT": "instance"},
    "pausing, restored": {"AWS_DATABASE": "pausing", "AWS_NAT": "gateway"},
    "own": OWN,
    "own, in a VPC": OWN | {"AWS_SUBNETS": "subnet-0123abcd, subnet-4567abcd", "AWS_SECURITY_GROUPS": "sg-0123abcd"},
}
BIN = Path(sys.executable).parent


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    def made(name):
        folder, snapshot = tmp_path_factory.mktemp("variant"), "kept" * ("restored" in name)
        return bundle._chalice_package(settings_of(VARIANTS[name]), "3.13", folder, snapshot) / "sam.json"

    return {name: made(name) for name in VARIANTS}


def test_cfn_lint_is_clean_on_every_variant(templates):
    linted = subprocess.run([BIN / "cfn-lint", "--", *templates.values()], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_what_real_aws_needs(templates):
    resources = json.loads(templates["managed"].read_text())["Resources"]
    of = {name: resource.get("Properties") for name, resource in resources.items()}
    (event,) = (event["Properties"] for event in of["Crawl"]["Events"].values())
    assert (of["Crawl"]["RecursiveLoop"], event["FunctionResponseTypes"]) == ("Allow", ["ReportBatchItemFailures"])
    assert (event["MaximumBatchingWindowInSeconds"], event["ScalingConfig"]["MaximumConcurrency"]) == (0, 10)
    assert of["Queue"]["VisibilityTimeout"] >= 6 * of["Crawl"]["Timeout"]
    assert of["Queue"]["RedrivePolicy"]["maxReceiveCount"] >= 5
    assert (of["Database"]["StorageEncrypted"], of["Database"]["PubliclyAccessible"]) == (True, False)
    assert resources["Database"]["DeletionPolicy"] == "Snapshot"
    assert "multipart/form-data" in of["RestAPI"]["DefinitionBody"]["x-amazon-apigateway-binary-media-types"]
    assert of["RestAPI"]["OpenApiVersion"], "or SAM adds a second stage"
    pausing = json.loads(templates["pausing, every option"].read_text())["Resources"]
    assert [own["Properties"]["Schedule"] for own in pausing["Sweep"]["Properties"]["Events"].values()] == [
        "rate(5 minutes)"
    ]
    watched = of["SetAsideAlarm"]
    assert (watched["Namespace"], watched["MetricName"]) == ("Silkline", "ProjectsSetAside")
    assert watched["Dimensions"] == [{"Name": "Stack", "Value": "silkline"}]
    functions = [of[name] for name, resource in resources.items() if resource["Type"].endswith("::Function")]
    roles = {function["Role"]["Fn::GetAtt"][0] for function in functions}
    assert len(roles) == len(functions)
    for role in roles:
        for statement in of[role]["Policies"][0]["PolicyDocument"]["Statement"]:
            assert "*" not in "".join(statement["Action"])
            assert statement["Resource"] != ["*"] or all(action.startswith("ec2:") for action in statement["Action"])


def test_only_the_functions_that_handle_credentials_read_their_key(templates):
    resources = json.loads(templates["managed"].read_text())["Resources"]
    readers = {name for name, resource in resources.items() if "secret:silkline/key-" in json.dumps(resource)}
    assert readers == {f"{name}Role" for name in ("APIHandler", "Seed", "Crawl", "Jobs", "Admin")}


def test_the_zip_imports_by_itself_and_holds_no_password(tmp_path, monkeypatch):
    monkeypatch.delenv("SILKLINE_SEARCH_MODEL")
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    bundle.package(settings_of(OWN | {"CRAWLER_DEPTH": "3", "CRAWLER_EXCLUDE": "*/a */b%"}), version, tmp_path)
    with zipfile.ZipFile(tmp_path / "deployment.zip") as archive:
        assert "hunter2" not in archive.read("config.ini").decode() + (tmp_path / "template.json").read_text()
        assert sum(entry.file_size for entry in archive.infolist()) < 250_000_000, "Lambda's limit, through S3"
        archive.extractall(tmp_path / "task")
    script = """
import importlib, pkgutil, app, boto3, functions, silkline
for package in (functions, silkline):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if not module.name.startswith(("silkline.cli", "silkline.__main__", "silkline.web.server")):
            importlib.import_module(module.name)
for service in ("lambda", "s3", "secretsmanager", "sqs"):
    boto3.client(service)
silkline.projects.vault.encrypt(silkline.config.schema.StorageSettings(key="a key"), "")
assert len(silkline.embedding.model.load(app.installation.settings.search.model, may_download=False).embed("a")) == 384
print(app.installation.settings.crawler.depth, *app.installation.settings.crawler.exclude)
"""
    output = subprocess.check_output([sys.executable, "-S", "-E", "-c", script], cwd=tmp_path / "task", text=True)
    assert output == "3 */a */b%\n"


@pytest.mark.parametrize(
    "values",
    [
        {"AWS_DOMAIN": "a.test"},
        {"AWS_MONTHLY_BUDGET": "5"},
        {"AWS_CRAWL_CONCURRENCY": "99"},
        {"SEARCH_BACKEND": "opensearch"},
        {"AWS_OPENSEARCH_DOMAIN": "arn:aws:es:us-east-1:123456789012:domain/docs"},
    ],
)
def test_settings_that_do_not_fit_together_are_refused(values):
    with pytest.raises(UsageError):
        target.check(settings_of(values))


def test_chalice_deploy_names_the_right_command():
    refused = subprocess.run([BIN / "chalice", "deploy"], cwd=ROOT, capture_output=True, text=True)
    assert refused.returncode
    assert "python -m infra deploy" in refused.stderr


def test_chalice_local_serves_from_the_root(silk):
    silk.index({"http://a.test/": ("Found", "word")})
    port = free_port()
    command = [BIN / "chalice", "local", "--port", str(port), "--no-autoreload"]
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | silk.environment() | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        wait_for(lambda: "Serving" in process.stdout.readline())
        assert Browser(f"http://127.0.0.1:{port}/").post("/", data={"q": "word"}).page.h2.text == "Found"
    finally:
        process.kill()
        process.wait()
