import json
import sys
import tempfile
from pathlib import Path

import click
from botocore.exceptions import BotoCoreError, ClientError

from infra import bundle, target
from infra.stack import Stack
from silkline.config import Settings, load_settings
from silkline.errors import SilklineError, UsageError

config_option = click.option("--config", metavar="FILE", help="Settings file, in place of ./config.ini.")


@click.group()
def infra() -> None:
    """Run Silkline on AWS. With AWS_ENDPOINT_URL set, deploy and destroy go to that emulator."""


def _settings(config: str | None) -> Settings:
    settings = load_settings(config)
    target.check(settings)
    return settings


@infra.command()
@click.option("--out", type=Path, required=True, metavar="DIR", help="Where to write.")
@config_option
def package(out: Path, config: str | None) -> None:
    """Write template.json and deployment.zip. Needs no AWS account."""
    settings = _settings(config)
    bundle.package(settings, target.runtime_version(settings, emulated=False), out)
    click.echo(f"Wrote {out / 'template.json'} and {out / 'deployment.zip'}")


@infra.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print the stack's outputs as JSON.")
def deploy(config: str | None, as_json: bool) -> None:
    """Create or update the stack, and migrate its database."""
    settings = _settings(config)
    stack = Stack(settings)
    with tempfile.TemporaryDirectory() as folder:
        click.echo("Building the bundle", err=True)
        bundle.package(settings, target.runtime_version(settings, emulated=bool(target.endpoint())), Path(folder))
        outputs = stack.deploy(Path(folder))
    if as_json:
        click.echo(json.dumps(outputs))
        return
    click.echo(f"Search page: {outputs['url']}\nSeed function: {outputs['SeedFunction']}")
    if "DomainTarget" in outputs:
        click.echo(f"Point a CNAME for {settings.aws.domain} at {outputs['DomainTarget']}")
    click.echo(f"Start a crawl with: {Path(sys.executable).with_name('silkline')} crawl --remote URL")


@infra.command()
@click.option("--delete-data", is_flag=True, help="Keep no snapshot of the stack's database.")
@config_option
def destroy(delete_data: bool, config: str | None) -> None:
    """Remove the stack. Your own database is left as it is, and the stack's is kept as a snapshot."""
    settings = load_settings(config)
    snapshots = Stack(settings).destroy(keep_data=not delete_data)
    click.echo(
        f"Removed the stack {settings.aws.stack}." + "".join(f" Kept the snapshot {name}." for name in snapshots)
    )


if __name__ == "__main__":
    try:
        infra(prog_name="python -m infra")
    except SilklineError as error:
        click.echo(f"infra: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"infra: {error} Check your AWS credentials and [aws] region.")
