"""Sets up a cluster on moto, and runs the commands of its tasks, which moto only records."""

import json
import os
import subprocess
import time
from pathlib import Path

import boto3

ec2, ecs, logs = map(boto3.client, ["ec2", "ecs", "logs"])
boto3.client("s3").create_bucket(Bucket="uploads")
logs.create_log_group(logGroupName="runs")
ecs.create_cluster(clusterName="c")
subnet = ec2.describe_subnets()["Subnets"][0]
ec2.modify_vpc_attribute(VpcId=subnet["VpcId"], EnableDnsHostnames={"Value": True})
group = ec2.create_security_group(GroupName="g", Description="g", VpcId=subnet["VpcId"])["GroupId"]
logging = {"logDriver": "awslogs", "options": {"awslogs-group": "runs", "awslogs-stream-prefix": "ods"}}
container = {"name": "main", "image": "python", "memory": 512, "logConfiguration": logging}
ecs.register_task_definition(family="t", networkMode="awsvpc", containerDefinitions=[container])
network = {"subnets": [subnet["SubnetId"]], "security_groups": [group], "assign_public_ip": "ENABLED"}
settings = {"enabled": True, "cluster": "c", "task_definition": "t", "network_configuration": network}
Path(os.environ["HOME"], "aws.yaml").write_text(json.dumps({"aws": settings}))
print("ready", flush=True)

done = set()
while True:
    time.sleep(0.1)
    for arn in set(ecs.list_tasks(cluster="c")["taskArns"]) - done:
        done.add(arn)
        command = ecs.describe_tasks(cluster="c", tasks=[arn])["tasks"][0]["overrides"]["containerOverrides"][0][
            "command"
        ]
        printed = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False)
        stream = {"logGroupName": "runs", "logStreamName": f"ods/main/{arn.split('/')[-1]}"}
        logs.create_log_stream(**stream)
        lines = (printed.stderr + printed.stdout).splitlines()
        logs.put_log_events(**stream, logEvents=[{"timestamp": int(time.time() * 1000), "message": x} for x in lines])
        ecs.stop_task(cluster="c", task=arn)
