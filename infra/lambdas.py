"""Each function's size, rights, log and alarm."""

from dataclasses import dataclass

from infra.cfn import Json, allow, arn, attribute, policy, ref, resource
from infra.database import Access
from silkline.cloud import names
from silkline.config import Settings

CRAWL_SECONDS = 120
SECRETS_PARAMETER = "SecretSettingsVersion"
KEY_PARAMETER = "CredentialsKeyVersion"
_WITHOUT_KEY = ("index", "sweep")
_RETENTIONS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653)
_NETWORK_ACTIONS = (
    "ec2:CreateNetworkInterface ec2:DescribeNetworkInterfaces ec2:DescribeSubnets ec2:DeleteNetworkInterface "
    "ec2:AssignPrivateIpAddresses ec2:UnassignPrivateIpAddresses"
)
_CONSUME = "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes sqs:ChangeMessageVisibility"


@dataclass(frozen=True)
class Function:
    role: str
    logical_id: str  # as Chalice names it
    megabytes: int
    seconds: int
    sends: bool = False  # to the queue
    starts: tuple[str, ...] = ()  # other functions
    rights: tuple[Json, ...] = ()


_EXPORTS = {"Fn::Sub": "${Exports.Arn}/exports/*"}
_BACKUPS = allow("s3:GetObject s3:PutObject", {"Fn::Sub": "${Exports.Arn}/backups/*"})
_READ_EXPORTS = allow("s3:GetObject", _EXPORTS)
_WORKERS = ("index", "jobs")
FUNCTIONS = (
    Function("api", "APIHandler", 1024, 28, starts=("jobs",), rights=(_READ_EXPORTS,)),
    Function("seed", "Seed", 512, 60, sends=True, starts=_WORKERS),
    Function("crawl", "Crawl", 512, CRAWL_SECONDS, True, _WORKERS, (allow(_CONSUME, attribute("Queue")),)),
    Function("index", "Index", 1024, 900, starts=_WORKERS),
    Function("jobs", "Jobs", 1024, 900, True, _WORKERS, (allow("s3:PutObject", _EXPORTS),)),
    Function("sweep", "Sweep", 512, 120, sends=True, starts=_WORKERS),
    Function(
        "admin",
        "Admin",
        1024,
        900,
        True,
        _WORKERS,
        (allow(_CONSUME, attribute("DeadLetters")), _READ_EXPORTS, _BACKUPS),
    ),
)


def resources(function: Function, settings: Settings, database: Access, version: str) -> Json:
    aws, own = settings.aws, function.logical_id
    name = names.function_name(aws.stack, function.role)
    variables = {
        **{f"SILKLINE_DATABASE_{key}": value for key, value in database.variables.items()},
        "SILKLINE_AWS_DATABASE_SECRET": database.secret,
        "SILKLINE_AWS_STACK": aws.stack,
        "SILKLINE_AWS_CONNECTIONS": str(aws.connections),
        "SILKLINE_AWS_CRAWL_CONCURRENCY": str(aws.crawl_concurrency),
        names.ROLE: function.role,
        names.QUEUE_URL: ref("Queue"),
        names.DEAD_LETTERS_URL: ref("DeadLetters"),
        names.BUCKET: ref("Exports"),
        **({names.SECRETS_VERSION: ref(SECRETS_PARAMETER)} if function.role != "api" else {}),
        **({names.KEY_VERSION: ref(KEY_PARAMETER)} if function.role not in _WITHOUT_KEY else {}),
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "2",
    }
    properties: Json = {
        "FunctionName": name,
        "Runtime": f"python{version}",
        "MemorySize": function.megabytes,
        "Timeout": function.seconds,
        "Role": attribute(f"{own}Role"),
        "Environment": {"Variables": variables},
    }
    if database.vpc:
        properties["VpcConfig"] = database.vpc
    if function.role in ("crawl", *function.starts):
        # Lambda would end a chain of 16 calls as a runaway. Our own budgets are the brake.
        properties["RecursiveLoop"] = "Allow"
    if function.role == "crawl":
        properties["Events"] = {
            "CrawlSqsEventSource": {"Properties": {"FunctionResponseTypes": ["ReportBatchItemFailures"]}}
        }
    retention = next(days for days in _RETENTIONS if days >= aws.log_days)
    return {
        own: {"Properties": properties, "DependsOn": [f"{own}Log", *database.needs]},
        f"{own}Log": resource("Logs::LogGroup", LogGroupName=f"/aws/lambda/{name}", RetentionInDays=retention),
        f"{own}Role": _role(function, settings, database),
        f"{own}Errors": alarm(f"{name} is failing", "AWS/Lambda", "Errors", FunctionName=name),
    }


def _role(function: Function, settings: Settings, database: Access) -> Json:
    stack = settings.aws.stack
    log = arn("logs", f"log-group:/aws/lambda/{names.function_name(stack, function.role)}:*")
    statements = [
        allow("logs:CreateLogStream logs:PutLogEvents", log),
        allow("secretsmanager:GetSecretValue", database.secret),
        *function.rights,
    ]
    secrets = [names.settings_secret(stack)] if function.role != "api" else []
    secrets += [names.key_secret(stack)] if function.role not in _WITHOUT_KEY else []
    statements += [allow("secretsmanager:GetSecretValue", arn("secretsmanager", f"secret:{own}-*")) for own in secrets]
    if function.role == "jobs" and settings.mail.host.lower() == "ses":
        statements.append(allow("ses:SendRawEmail", arn("ses", "identity/*")))
    if function.sends:
        statements.append(allow("sqs:SendMessage", attribute("Queue")))
    if function.starts:
        others = (arn("lambda", f"function:{names.function_name(stack, role)}") for role in function.starts)
        statements.append(allow("lambda:InvokeFunction", *others))
    if database.vpc:
        # Lambda needs these on every resource to join the VPC. The function's own code is denied them.
        from_code = {"Effect": "Deny", "Condition": {"Null": {"lambda:SourceFunctionArn": "false"}}}
        statements += [allow(_NETWORK_ACTIONS, "*"), allow(_NETWORK_ACTIONS, "*") | from_code]
    trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    return resource(
        "IAM::Role",
        AssumeRolePolicyDocument=policy(trust),
        Policies=[{"PolicyName": "silkline", "PolicyDocument": policy(*statements)}],
    )


def alarm(description: str, namespace: str, metric: str, **dimensions: object) -> Json:
    """Goes off when the metric is above zero."""
    return resource(
        "CloudWatch::Alarm",
        AlarmDescription=description,
        Namespace=namespace,
        MetricName=metric,
        Dimensions=[{"Name": name, "Value": value} for name, value in dimensions.items()],
        Statistic="Maximum",
        Period=300,
        EvaluationPeriods=1,
        Threshold=0,
        ComparisonOperator="GreaterThanThreshold",
        TreatMissingData="notBreaching",
        AlarmActions=[ref("Alarms")],
    )
