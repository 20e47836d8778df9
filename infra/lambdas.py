"""Each function's size, rights, log and alarm."""

from dataclasses import dataclass

from infra import target
from infra.cfn import Json, allow, arn, attribute, policy, ref, resource
from infra.database import Access, pauses
from silkline.cloud import names
from silkline.config import Settings

CRAWL_SECONDS = 120
SECRETS_PARAMETER = "SecretSettingsVersion"
API_SECRETS_PARAMETER = "ApiSecretsVersion"
KEY_PARAMETER = "CredentialsKeyVersion"
_WITHOUT_KEY = ("index", "sweep")
_MAILERS = ("api", "jobs", "admin")
_WITHOUT_CLUSTER = ("seed", "crawl")
_MAX_MEGABYTES = 10_240
# Beside the parser's own process: the page's bytes, text and words.
_MEMORY_PER_PAGE_BYTE = 16
_RETENTIONS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653)
_NETWORK_ACTIONS = (
    "ec2:CreateNetworkInterface ec2:DescribeNetworkInterfaces ec2:DescribeSubnets ec2:DeleteNetworkInterface "
    "ec2:AssignPrivateIpAddresses ec2:UnassignPrivateIpAddresses"
)
_REQUESTS = "es:ESHttpGet es:ESHttpPost es:ESHttpPut es:ESHttpDelete"
_CONSUME = "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes sqs:ChangeMessageVisibility"


@dataclass(frozen=True)
class Function:
    role: str
    logical_id: str  # as Chalice names it
    megabytes: int  # without the room to parse a page
    seconds: int
    sends: bool = False  # to the queue
    starts: tuple[str, ...] = ()  # other functions
    rights: tuple[Json, ...] = ()
    parses: bool = True

    def memory(self, settings: Settings) -> int:
        """In MB. With less, a page within the limits would kill the function, and not fail alone."""
        limits = settings.limits
        for_a_page = (limits.parse_bytes + _MEMORY_PER_PAGE_BYTE * limits.page_bytes) >> 20
        return min(self.megabytes + for_a_page * self.parses, _MAX_MEGABYTES)


_EXPORTS = {"Fn::Sub": "${Exports.Arn}/exports/*"}
_BACKUPS = allow("s3:GetObject s3:PutObject", {"Fn::Sub": "${Exports.Arn}/backups/*"})
_READ_EXPORTS = allow("s3:GetObject", _EXPORTS)
_AGENDA = {"Fn::Sub": f"${{Exports.Arn}}/{names.AGENDA_FOLDER}/*"}
_WORKERS = ("index", "jobs")
FUNCTIONS = (
    Function("api", "APIHandler", 1024, 28, starts=("jobs",), rights=(_READ_EXPORTS,)),
    Function("seed", "Seed", 512, 120, sends=True, starts=_WORKERS, parses=False),
    Function("crawl", "Crawl", 512, CRAWL_SECONDS, True, _WORKERS, (allow(_CONSUME, attribute("Queue")),)),
    Function("index", "Index", 1024, 900, starts=_WORKERS),
    Function("jobs", "Jobs", 1024, 900, True, _WORKERS, (allow("s3:PutObject", _EXPORTS),)),
    Function("sweep", "Sweep", 512, 180, sends=True, starts=_WORKERS, parses=False),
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


def most_megabytes(settings: Settings) -> int:
    return max(function.memory(settings) for function in FUNCTIONS)


def log_name(stack: str, role: str) -> str:
    return f"/aws/lambda/{names.function_name(stack, role)}"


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
        **(_api_variables() if function.role == "api" else {names.SECRETS_VERSION: ref(SECRETS_PARAMETER)}),
        **({names.PAUSES: "yes"} if pauses(settings) else {}),
        **({names.KEY_VERSION: ref(KEY_PARAMETER)} if function.role not in _WITHOUT_KEY else {}),
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "2",
    }
    # For the links that they write. The gateway is made after the API function, which goes by each request.
    if function.role in ("jobs", "admin") and not settings.server.public_url:
        variables["SILKLINE_SERVER_PUBLIC_URL"] = _front_page(settings)
    properties: Json = {
        "FunctionName": name,
        "Runtime": f"python{version}",
        "MemorySize": function.memory(settings),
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
    if function.role == "sweep" and pauses(settings):
        properties["Events"] = {
            "SweepEvent": {"Properties": {"Schedule": f"rate({names.PAUSING_SWEEP_MINUTES} minutes)"}}
        }
    retention = next(days for days in _RETENTIONS if days >= aws.log_days)
    return {
        own: {"Properties": properties, "DependsOn": [f"{own}Log", *database.needs]},
        f"{own}Log": resource(
            "Logs::LogGroup", LogGroupName=log_name(aws.stack, function.role), RetentionInDays=retention
        ),
        f"{own}Role": _role(function, settings, database),
        f"{own}Errors": alarm(f"{name} is failing", "AWS/Lambda", "Errors", FunctionName=name),
    }


def _front_page(settings: Settings) -> Json | str:
    if target.endpoint():
        return {"Fn::Sub": f"{target.endpoint()}{target.EMULATED_API.format(api='${RestAPI}')}/api/"}
    if settings.aws.domain:
        return f"https://{settings.aws.domain}/"
    return {"Fn::Sub": "https://${RestAPI}.execute-api.${AWS::Region}.${AWS::URLSuffix}/api/"}


def _api_variables() -> Json:
    emulated = {names.PATH_PREFIX: target.EMULATED_API} if target.endpoint() else {}
    return {names.API_SECRETS_VERSION: ref(API_SECRETS_PARAMETER), **emulated}


def _role(function: Function, settings: Settings, database: Access) -> Json:
    stack = settings.aws.stack
    log = arn("logs", f"log-group:{log_name(stack, function.role)}:*")
    statements = [
        allow("logs:CreateLogStream logs:PutLogEvents", log),
        allow("secretsmanager:GetSecretValue", database.secret),
        *function.rights,
    ]
    secrets = [names.api_secret(stack) if function.role == "api" else names.settings_secret(stack)]
    secrets += [names.key_secret(stack)] if function.role not in _WITHOUT_KEY else []
    statements += [allow("secretsmanager:GetSecretValue", arn("secretsmanager", f"secret:{own}-*")) for own in secrets]
    if function.role in _MAILERS and settings.mail.host.lower() == "ses":
        statements.append(allow("ses:SendRawEmail", arn("ses", "identity/*"), arn("ses", "configuration-set/*")))
    if (domain := settings.aws.opensearch_domain) and function.role not in _WITHOUT_CLUSTER:
        own_indexes = f"{domain}/{settings.opensearch.prefix}-*"
        statements += [allow(_REQUESTS, own_indexes), allow("es:ESHttpPost", f"{domain}/_msearch")]
    if pauses(settings):
        statements.append(allow("s3:PutObject", _AGENDA))
    if pauses(settings) and function.role == "sweep":
        # Without the right to list, S3 says "denied" of a note that is merely missing.
        statements += [allow("s3:GetObject", _AGENDA), allow("s3:ListBucket", attribute("Exports"))]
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


def alarm(description: str, namespace: str, metric: str, periods: int = 1, **dimensions: object) -> Json:
    """Goes off when the metric is above zero for so many `periods` of five minutes in a row."""
    return resource(
        "CloudWatch::Alarm",
        AlarmDescription=description,
        Namespace=namespace,
        MetricName=metric,
        Dimensions=[{"Name": name, "Value": value} for name, value in dimensions.items()],
        Statistic="Maximum",
        Period=300,
        EvaluationPeriods=periods,
        Threshold=0,
        ComparisonOperator="GreaterThanThreshold",
        TreatMissingData="notBreaching",
        AlarmActions=[ref("Alarms")],
    )
