"""The two ways to have a database: the user's own, or a private RDS instance in a new VPC."""

from dataclasses import dataclass, field
from typing import Any

from infra.cfn import Json, attribute, ref, resource
from silkline.config import Settings

SECRET_PARAMETER = "DatabaseSecret"
_POSTGRES_PORT = 5432


@dataclass(frozen=True)
class Access:
    """How the functions reach the database, and what the template needs for that."""

    variables: Json
    secret: Any
    vpc: Json | None
    resources: Json = field(default_factory=dict)
    parameters: Json = field(default_factory=dict)
    needs: tuple[str, ...] = ()


def access(settings: Settings) -> Access:
    return _own(settings) if settings.database.host else _managed(settings)


def _own(settings: Settings) -> Access:
    database, aws = settings.database, settings.aws
    parameter = {"Type": "String", "Description": "ARN of a secret with the database's username and password"}
    return Access(
        variables={
            "HOST": database.host,
            **({"REPLICA": database.replica} if database.replica else {}),
            "PORT": str(database.port),
            "NAME": database.name,
            "SSLMODE": database.sslmode,
        },
        secret=ref(SECRET_PARAMETER),
        vpc={"SubnetIds": aws.subnets, "SecurityGroupIds": aws.security_groups} if aws.subnets else None,
        parameters={SECRET_PARAMETER: parameter | ({"Default": aws.database_secret} if aws.database_secret else {})},
    )


def _managed(settings: Settings) -> Access:
    subnets = [ref("PrivateSubnetA"), ref("PrivateSubnetB")]
    instance = resource(
        "RDS::DBInstance",
        Engine="postgres",
        EngineVersion="17",
        DBInstanceClass=settings.aws.database_class,
        DBName="silkline",
        MasterUsername="silkline",
        ManageMasterUserPassword=True,
        StorageType="gp3",
        AllocatedStorage="20",
        MaxAllocatedStorage=1000,
        StorageEncrypted=True,
        PubliclyAccessible=False,
        MultiAZ=settings.aws.multi_az,
        BackupRetentionPeriod=7,
        CopyTagsToSnapshot=True,
        DBSubnetGroupName=ref("DatabaseSubnets"),
        VPCSecurityGroups=[ref("DatabaseGroup")],
    )
    from_functions = {"IpProtocol": "tcp", "FromPort": _POSTGRES_PORT, "ToPort": _POSTGRES_PORT}
    return Access(
        variables={"HOST": attribute("Database", "Endpoint.Address"), "NAME": "silkline", "SSLMODE": "require"},
        secret=attribute("Database", "MasterUserSecret.SecretArn"),
        vpc={"SubnetIds": subnets, "SecurityGroupIds": [ref("FunctionGroup")]},
        needs=("PrivateRoute", "PrivateRoutingA", "PrivateRoutingB", "PublicRoute", "PublicRouting"),
        resources={
            **_network(),
            "FunctionGroup": resource("EC2::SecurityGroup", VpcId=ref("Vpc"), GroupDescription="Silkline functions"),
            "DatabaseGroup": resource(
                "EC2::SecurityGroup",
                VpcId=ref("Vpc"),
                GroupDescription="Silkline database",
                SecurityGroupIngress=[from_functions | {"SourceSecurityGroupId": ref("FunctionGroup")}],
            ),
            "DatabaseSubnets": resource("RDS::DBSubnetGroup", DBSubnetGroupDescription="Silkline", SubnetIds=subnets),
            "Database": instance | {"DeletionPolicy": "Snapshot", "UpdateReplacePolicy": "Snapshot"},
        },
    )


def _network() -> Json:
    """A function in a VPC reaches the internet only through NAT. One gateway serves both zones, to halve its cost."""
    vpc = ref("Vpc")

    def subnet(number: int, zone: int) -> Json:
        place = {"Fn::Select": [zone, {"Fn::GetAZs": ""}]}
        return resource("EC2::Subnet", VpcId=vpc, CidrBlock=f"10.83.{number}.0/24", AvailabilityZone=place)

    def routing(subnet: str, table: str) -> Json:
        return resource("EC2::SubnetRouteTableAssociation", SubnetId=ref(subnet), RouteTableId=ref(table))

    def default_route(table: str, **gateway: Json) -> Json:
        return resource("EC2::Route", RouteTableId=ref(table), DestinationCidrBlock="0.0.0.0/0", **gateway)

    attached = {"DependsOn": "GatewayAttachment"}
    return {
        "Vpc": resource("EC2::VPC", CidrBlock="10.83.0.0/16", EnableDnsHostnames=True, EnableDnsSupport=True),
        "Gateway": resource("EC2::InternetGateway"),
        "GatewayAttachment": resource("EC2::VPCGatewayAttachment", VpcId=vpc, InternetGatewayId=ref("Gateway")),
        "PublicSubnet": subnet(0, 0),
        "PublicRoutes": resource("EC2::RouteTable", VpcId=vpc),
        "PublicRoute": default_route("PublicRoutes", GatewayId=ref("Gateway")) | attached,
        "PublicRouting": routing("PublicSubnet", "PublicRoutes"),
        "NatAddress": resource("EC2::EIP", Domain="vpc") | attached,
        "Nat": resource(
            "EC2::NatGateway", SubnetId=ref("PublicSubnet"), AllocationId=attribute("NatAddress", "AllocationId")
        ),
        "PrivateSubnetA": subnet(1, 0),
        "PrivateSubnetB": subnet(2, 1),
        "PrivateRoutes": resource("EC2::RouteTable", VpcId=vpc),
        "PrivateRoute": default_route("PrivateRoutes", NatGatewayId=ref("Nat")),
        "PrivateRoutingA": routing("PrivateSubnetA", "PrivateRoutes"),
        "PrivateRoutingB": routing("PrivateSubnetB", "PrivateRoutes"),
        "S3Endpoint": resource(
            "EC2::VPCEndpoint",
            VpcId=vpc,
            ServiceName={"Fn::Sub": "com.amazonaws.${AWS::Region}.s3"},
            RouteTableIds=[ref("PrivateRoutes")],
        ),
    }
