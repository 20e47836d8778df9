"""Short spellings for CloudFormation's JSON."""

from typing import Any

Json = dict[str, Any]


def resource(kind: str, **properties: Any) -> Json:
    return {"Type": f"AWS::{kind}", **({"Properties": properties} if properties else {})}


def ref(name: str) -> Json:
    return {"Ref": name}


def attribute(name: str, which: str = "Arn") -> Json:
    return {"Fn::GetAtt": [name, which]}


def arn(service: str, path: str) -> Json:
    return {"Fn::Sub": f"arn:${{AWS::Partition}}:{service}:${{AWS::Region}}:${{AWS::AccountId}}:{path}"}


def allow(actions: str, *resources: Any) -> Json:
    return {"Effect": "Allow", "Action": actions.split(), "Resource": list(resources)}


def policy(*statements: Json) -> Json:
    return {"Version": "2012-10-17", "Statement": list(statements)}
