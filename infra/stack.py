"""Creates, updates and removes the stack, and the few things that must exist beside it."""

import hashlib
import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from botocore.exceptions import ClientError

from infra import bundle, target
from infra.database import SECRET_PARAMETER
from infra.lambdas import KEY_PARAMETER, SECRETS_PARAMETER
from silkline.cloud import names
from silkline.cloud.clients import client
from silkline.cloud.remote import call_admin
from silkline.config import Settings
from silkline.errors import SilklineError
from silkline.projects.vault import new_key

_CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]


class Stack:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._name = settings.aws.stack
        self._formation, self._s3, self._secrets = map(self._client, ("cloudformation", "s3", "secretsmanager"))
        self._region = self._formation.meta.region_name
        account = self._client("sts").get_caller_identity()["Account"]
        self._code_bucket = f"{self._name}-code-{account}-{self._region}"
        self._own_secret = f"{self._name}/database"

    def deploy(self, package: Path) -> dict[str, Any]:
        """Returns the stack's outputs, with the search page's `url` and whether anything `changed`."""
        template = json.loads((package / "template.json").read_bytes())
        self._prepare(template)
        self._ensure_code_bucket()
        code = self._upload((package / "deployment.zip").read_bytes(), "zip")
        for resource in template["Resources"].values():
            if resource["Type"] == "AWS::Serverless::Function":
                resource["Properties"]["CodeUri"] = f"s3://{self._code_bucket}/{code}"
        key = self._upload(json.dumps(template).encode(), "json")
        changed = self._apply(f"{self._s3.meta.endpoint_url}/{self._code_bucket}/{key}")
        call_admin(self._settings.aws, "migrate", {})
        outputs = self._outputs()
        return {**outputs, "url": self._url(outputs), "changed": changed}

    def destroy(self, *, keep_data: bool) -> list[str]:
        """Returns the names of the snapshots that are kept."""
        made = self._resources()
        if "Exports" in made:
            self._empty(made["Exports"])
        if self._describe():
            self._formation.delete_stack(StackName=self._name)
            self._await("DELETE_COMPLETE")
        if self._empty(self._code_bucket):
            self._s3.delete_bucket(Bucket=self._code_bucket)
        # The key stays for as long as a database that it opens does.
        key = [] if keep_data or self._settings.database.host else [names.key_secret(self._name)]
        for secret in (self._own_secret, names.settings_secret(self._name), *key):
            with suppress(self._secrets.exceptions.ResourceNotFoundException):
                self._secrets.delete_secret(SecretId=secret, ForceDeleteWithoutRecovery=True)
        if "Database" not in made:
            return []
        rds = self._client("rds")
        found = rds.describe_db_snapshots(DBInstanceIdentifier=made["Database"], SnapshotType="manual")["DBSnapshots"]
        # The user's own snapshots are not ours to delete. CloudFormation names its own after the stack.
        final = [name for item in found if (name := item["DBSnapshotIdentifier"]).startswith(f"{self._name}-snapshot-")]
        for name in () if keep_data else final:
            rds.delete_db_snapshot(DBSnapshotIdentifier=name)
        return final if keep_data else []

    def _client(self, service: str) -> Any:
        return client(service, self._settings.aws.region)

    def _prepare(self, template: dict[str, Any]) -> None:
        stack = self._describe()
        if stack and stack["StackStatus"].endswith("IN_PROGRESS"):
            raise SilklineError(f"the stack {self._name} is busy ({stack['StackStatus']}): try again when it is done")
        if stack and stack["StackStatus"] == "ROLLBACK_COMPLETE":  # a failed first attempt cannot be updated
            self._formation.delete_stack(StackName=self._name)
            self._await("DELETE_COMPLETE")
        if "Database" in self._resources() and "Database" not in template["Resources"]:
            raise SilklineError(
                "the stack has its own database, which setting [database] host would remove: "
                "clear that setting, or run `python -m infra destroy` first"
            )

    def _apply(self, template_url: str) -> bool:
        request = {"StackName": self._name, "TemplateURL": template_url, "Capabilities": _CAPABILITIES}
        values = {SECRETS_PARAMETER: self._secret_settings(), KEY_PARAMETER: self._key()}
        if self._settings.database.host:
            values[SECRET_PARAMETER] = self._database_secret()
        parameters = [{"ParameterKey": key, "ParameterValue": value} for key, value in values.items()]
        exists = self._describe() is not None
        try:
            (self._formation.update_stack if exists else self._formation.create_stack)(**request, Parameters=parameters)
        except ClientError as error:
            if "No updates are to be performed" in str(error):
                return False
            raise
        print(f"{'Updating' if exists else 'Creating'} the stack {self._name}", file=sys.stderr)
        self._await("UPDATE_COMPLETE" if exists else "CREATE_COMPLETE")
        return True

    def _database_secret(self) -> str:
        """Passwords go to Secrets Manager directly, so that no template holds them."""
        database = self._settings.database
        login = {"username": database.user, "password": database.password}
        # Deploying from a machine that lacks the password must not wipe it.
        return (
            self._settings.aws.database_secret
            or self._keep_secret(self._own_secret, login, update=bool(database.password))["ARN"]
        )

    def _secret_settings(self) -> str:
        secrets = bundle.secret_settings(self._settings)
        return self._keep_secret(names.settings_secret(self._name), secrets)["VersionId"] if secrets else ""

    def _key(self) -> str:
        """Made once, and replaced only by [storage] key. It is outside the template so that it outlives the stack."""
        given = self._settings.storage.key
        value = {"SILKLINE_STORAGE_KEY": given or new_key()}
        return self._keep_secret(names.key_secret(self._name), value, update=bool(given))["VersionId"]

    def _keep_secret(self, name: str, value: dict[str, str], *, update: bool = True) -> dict[str, str]:
        text = json.dumps(value)
        try:
            secret = self._secrets.get_secret_value(SecretId=name)
        except self._secrets.exceptions.ResourceNotFoundException:
            secret = self._secrets.create_secret(Name=name, SecretString=text)
        else:
            if update and secret["SecretString"] != text:
                secret = self._secrets.put_secret_value(SecretId=name, SecretString=text)
        return dict(secret)

    def _ensure_code_bucket(self) -> None:
        place = (
            {} if self._region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": self._region}}
        )
        with suppress(self._s3.exceptions.BucketAlreadyOwnedByYou):
            self._s3.create_bucket(Bucket=self._code_bucket, **place)

    def _upload(self, data: bytes, extension: str) -> str:
        key = f"{hashlib.sha256(data).hexdigest()[:32]}.{extension}"
        if not self._s3.list_objects_v2(Bucket=self._code_bucket, Prefix=key)["KeyCount"]:
            self._s3.put_object(Bucket=self._code_bucket, Key=key, Body=data)
        return key

    def _empty(self, bucket: str) -> bool:
        """Says whether the bucket exists."""
        try:
            for page in self._s3.get_paginator("list_objects_v2").paginate(Bucket=bucket):
                if keys := [{"Key": item["Key"]} for item in page.get("Contents", [])]:
                    self._s3.delete_objects(Bucket=bucket, Delete={"Objects": keys})
        except self._s3.exceptions.NoSuchBucket:
            return False
        return True

    def _describe(self) -> dict[str, Any] | None:
        try:
            stack: dict[str, Any] = self._formation.describe_stacks(StackName=self._name)["Stacks"][0]
        except ClientError as error:
            if "does not exist" in str(error):
                return None
            raise
        return None if stack["StackStatus"] == "DELETE_COMPLETE" else stack

    def _resources(self) -> dict[str, str]:
        found = (
            self._formation.describe_stack_resources(StackName=self._name)["StackResources"] if self._describe() else []
        )
        return {
            item["LogicalResourceId"]: item["PhysicalResourceId"] for item in found if item.get("PhysicalResourceId")
        }

    def _outputs(self) -> dict[str, str]:
        return {item["OutputKey"]: item["OutputValue"] for item in (self._describe() or {}).get("Outputs", [])}

    def _await(self, wanted: str) -> None:
        pause = 0.2
        while (status := (self._describe() or {}).get("StackStatus", "DELETE_COMPLETE")).endswith("IN_PROGRESS"):
            time.sleep(pause := min(pause * 1.3, 10))
        if status != wanted:
            events = self._formation.describe_stack_events(StackName=self._name)["StackEvents"]
            failed = (
                e
                for e in events
                if e["ResourceStatus"].endswith("FAILED") and "cancelled" not in e.get("ResourceStatusReason", "")
            )
            cause = next(
                (f"{e['LogicalResourceId']}: {e.get('ResourceStatusReason')}" for e in failed), "see its events"
            )
            raise SilklineError(f"the stack {self._name} ended as {status} ({cause})")

    def _url(self, outputs: dict[str, str]) -> str:
        if target.endpoint():
            return f"{target.endpoint()}/_aws/execute-api/{outputs['RestAPIId']}/api/"
        return f"https://{self._settings.aws.domain}/" if self._settings.aws.domain else outputs["EndpointURL"]
