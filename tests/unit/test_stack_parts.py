"""The template as data, its price, and the settings that go with it."""

import json
import re
import subprocess
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from infra import costs, settings_file, template
from silkline import UsageError
from silkline.config import Settings, load_settings
from silkline.web.app import ROUTES
from tests.support.stack import ROOT, settings_of

PAUSING = {"AWS_DATABASE": "pausing"}


def properties_of(values):
    resources = template.additions(settings_of(values), "3.13")["Resources"]
    return {name: own.get("Properties", {}) | {"Type": own.get("Type")} for name, own in resources.items()}


def test_the_pausing_stack_has_no_gateway_and_lets_nothing_in():
    of = properties_of(PAUSING | {"AWS_MULTI_AZ": "yes"})
    assert not {"AWS::EC2::NatGateway", "AWS::EC2::EIP", "AWS::RDS::DBProxy"} & {own["Type"] for own in of.values()}
    assert (of["Cluster"]["ServerlessV2ScalingConfiguration"]["MinCapacity"], of["Cluster"]["StorageEncrypted"]) == (
        0,
        True,
    )
    assert [of[name]["PubliclyAccessible"] for name in ("ClusterWriter", "ClusterStandby")] == [False, False]
    assert of["Cluster"]["VpcSecurityGroupIds"] == [{"Ref": "DatabaseGroup"}]
    (to_database,), (to_nat,) = (of[name]["SecurityGroupIngress"] for name in ("DatabaseGroup", "NatGroup"))
    assert (to_database["SourceSecurityGroupId"], to_nat["CidrIp"]) == (
        {"Ref": "FunctionGroup"},
        of["Vpc"]["CidrBlock"],
    )
    assert (of["PrivateRoute"]["InstanceId"], of["NatInstance"]["SourceDestCheck"]) == ({"Ref": "NatInstance"}, False)
    script = re.sub(r"\$\{AWS::\w+\}", "x", of["NatInstance"]["UserData"]["Fn::Base64"]["Fn::Sub"])
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0


def test_each_function_may_keep_the_agenda_only_where_the_database_pauses():
    pausing, own = properties_of(PAUSING), properties_of(PAUSING | {"DATABASE_HOST": "db.test"})
    assert all("/agenda/" in json.dumps(pausing[name]) for name in pausing if name.endswith("Role"))
    assert not re.search("PAUSES|agenda", json.dumps([own, properties_of({})]))


def test_settings_of_the_release_give_its_database_and_gateway():
    of = properties_of({})
    # As 0.1.0 deployed them. A change to any of these makes CloudFormation replace the database, or fail.
    released = {
        "Database": {
            "Engine": "postgres",
            "EngineVersion": "17",
            "DBName": "silkline",
            "MasterUsername": "silkline",
            "StorageEncrypted": True,
            "AllocatedStorage": "20",
            "DBSubnetGroupName": {"Ref": "DatabaseSubnets"},
            "DBInstanceIdentifier": None,
            "DBSnapshotIdentifier": None,
            "KmsKeyId": None,
        },
        "DatabaseSubnets": {"SubnetIds": [{"Ref": "PrivateSubnetA"}, {"Ref": "PrivateSubnetB"}]},
        "Vpc": {"CidrBlock": "10.83.0.0/16"},
        "PrivateSubnetA": {"CidrBlock": "10.83.1.0/24"},
        "PrivateSubnetB": {"CidrBlock": "10.83.2.0/24"},
    }
    assert {name: {key: of[name].get(key) for key in own} for name, own in released.items()} == released
    assert (of["Database"]["DBInstanceClass"], of["Database"]["BackupRetentionPeriod"]) == ("db.t4g.micro", 7)
    assert of["PrivateRoute"]["NatGatewayId"] == {"Ref": "Nat"}
    assert properties_of({"AWS_NAT": "instance"})["Database"] == of["Database"]


def test_a_function_that_parses_has_room_for_the_parser_at_its_bound():
    of = properties_of({"LIMITS_PARSE_BYTES": str(2000 << 20)})
    assert all(of[name]["MemorySize"] >= 2000 + 512 for name in ("Crawl", "APIHandler", "Index", "Jobs", "Admin"))
    assert (properties_of({})["Crawl"]["MemorySize"], of["Sweep"]["MemorySize"]) == (1536, 512)


def test_whoever_sends_mail_may_use_a_configuration_set():
    allowed = {name for name, own in properties_of({"MAIL_HOST": "ses"}).items() if "configuration-set/*" in str(own)}
    assert allowed == {"APIHandlerRole", "JobsRole", "AdminRole"}


def test_the_regions_with_budgets_are_those_that_cfn_lint_knows():
    schemas = Path(find_spec("cfnlint").origin).with_name("data") / "schemas/providers"
    known = {path.stem for path in schemas.iterdir() if '"AWS::Budgets::Budget"' in path.read_text()}
    assert set(template.BUDGET_REGIONS) == {region for region in known if "-iso" not in region}


def test_api_gateway_would_take_every_route():
    """It allows one variable under each parent, and only as a whole part of the path."""
    variables = {}
    for route in ROUTES:
        for place, part in enumerate(parts := route.path.split("/")[1:]):
            assert re.fullmatch(r"[\w.:-]*|\{\w+\}", part), route.path
            assert not part.startswith("{") or variables.setdefault(tuple(parts[:place]), part) == part, route.path


def test_the_api_gets_only_the_secrets_that_it_needs_and_the_stack_stays_under_ten_dollars():
    settings = settings_of(
        PAUSING | {"MAIL_PASSWORD": "mail", "OIDC_CLIENT_SECRET": "oidc", "SEEDS_BRAVE_KEY": "brave"}
    )
    assert settings_file.secrets(settings) == {
        "silkline/api": {"SILKLINE_OIDC_CLIENT_SECRET": "oidc", "SILKLINE_MAIL_PASSWORD": "mail"},
        "silkline/settings": {"SILKLINE_SEEDS_BRAVE_KEY": "brave", "SILKLINE_MAIL_PASSWORD": "mail"},
    }
    readers = [name for name, own in properties_of({}).items() if "secret:silkline/api-" in json.dumps(own)]
    assert (readers, costs.total(settings)) == (["APIHandlerRole"], 9.97)


def test_the_functions_that_use_opensearch_get_its_address_and_rights_to_their_own_indexes(tmp_path):
    domain = "arn:aws:es:us-east-1:123456789012:domain/docs"
    login = {"OPENSEARCH_URL": "https://ann:hunter2@a.test", "OPENSEARCH_PASSWORD": "hunter2"}
    values = login | {"SEARCH_BACKEND": "opensearch", "OPENSEARCH_PREFIX": "ours", "AWS_OPENSEARCH_DOMAIN": domain}
    settings, of = settings_of(values), properties_of(values)
    settings_file.write(settings, bundled := tmp_path / "config.ini")
    assert "hunter2" not in bundled.read_text() + json.dumps(of)
    assert load_settings(bundled, {}).search.backend == "opensearch", "a function reads it before its secret"
    for variables in settings_file.secrets(settings).values():
        assert load_settings(bundled, variables).opensearch == settings.opensearch
    rights = {name: re.findall(f'"{domain}([^"]*)"', json.dumps(own)) for name, own in of.items()}
    assert {name: own for name, own in rights.items() if own} == {
        f"{name}Role": ["/ours-*", "/_msearch"] for name in ("APIHandler", "Index", "Jobs", "Sweep", "Admin")
    }


def test_the_docs_give_the_prices_that_deploy_prints():
    page = (ROOT / "docs/aws.md").read_text()
    assert all(f"${costs.total(settings_of(values)):.2f}" in page for values in ({}, PAUSING, {"AWS_NAT": "instance"}))
    assert "at least" in costs.estimate(settings_of({"AWS_DATABASE_CLASS": "db.r8g.large"}))


@pytest.mark.parametrize("name", ["Team #1 ; docs", '"Ours"', 'Ann\'s "#1" #2', "# 100%"])
def test_settings_reach_the_functions_whole(tmp_path, name):
    values = {"SERVER_NAME": name, "SERVER_ACCENT": "#c2185b", "INSIGHTS_DAYS": "0", "CRAWLER_KEEP": "main #text"}
    values |= {"OIDC_TRUSTED_AUDIENCES": "one, two", "OIDC_SCOPES": "email groups", "OIDC_PASSWORDS": "no"}
    values |= {"OIDC_ISSUER": "https://id.test", "OIDC_CLIENT_ID": "a", "OIDC_ALLOWED_GROUPS": "Team #1, /all staff"}
    settings = settings_of(values | {"CRAWLER_EXCLUDE": "*/a #b [c]* d=* ;e"})
    settings_file.write(
        replace(settings, oidc=replace(settings.oidc, client_secret="kept out")), tmp_path / "config.ini"
    )
    assert load_settings(tmp_path / "config.ini", {}) == settings


def test_a_setting_that_cannot_be_bundled_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"\[server\] name"):
        settings_file.write(settings_of({"SERVER_NAME": "a\"'” #b"}), tmp_path / "config.ini")
    missing = replace(Settings(), crawler=replace(Settings().crawler, ca_file=tmp_path / "absent"))
    with pytest.raises(UsageError, match=r"\[crawler\] ca_file"):
        settings_file.write(missing, tmp_path / "config.ini")
