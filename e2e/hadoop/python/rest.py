"""Reads, submits and kills through yarn-api-client, and prints what it is told.

The arguments are the file of the bearer token, and the controllers' addresses.
"""

import sys
import time
from pathlib import Path

from yarn_api_client import ResourceManager  # type: ignore[import-untyped]


def submit(yarn: ResourceManager, name: str, command: str) -> str:
    app: str = yarn.cluster_new_application().data["application-id"]
    yarn.cluster_submit_application(
        {
            "application-id": app,
            "application-name": name,
            "application-type": "SHELL",
            "max-app-attempts": 1,
            "resource": {"memory": 256, "vCores": 1},
            "am-container-spec": {
                "commands": {"command": command},
                "environment": {"entry": [{"key": "GREETING", "value": "hello"}]},
            },
        }
    )
    return app


def wait_for_end(yarn: ResourceManager, app: str) -> None:
    ends = ("FINISHED", "FAILED", "KILLED")
    while yarn.cluster_application_state(app).data["state"] not in ends:
        time.sleep(0.05)


def main(bearer: str, addresses: list[str]) -> None:
    yarn = ResourceManager(addresses, auth=("", bearer))
    print("state:", yarn.cluster_information().data["clusterInfo"]["state"])
    nodes = yarn.cluster_nodes().data["nodes"]["node"]
    print("nodes:", sorted((node["nodeHostName"], node["rack"]) for node in nodes))
    print("queue:", yarn.cluster_scheduler_queue("default")["queueName"])

    greeter = submit(yarn, "greeter", "echo $GREETING 1><LOG_DIR>/stdout; exit 3")
    wait_for_end(yarn, greeter)
    print("attempts:", len(attempts(yarn, greeter)))

    sleeper = submit(yarn, "sleeper", "sleep 1000")
    while not yarn.cluster_metrics().data["clusterMetrics"]["allocatedMB"]:
        time.sleep(0.05)
    metrics = yarn.cluster_metrics().data["clusterMetrics"]
    print("memory:", metrics["allocatedMB"], "of", metrics["totalMB"])
    yarn.cluster_application_kill(sleeper)
    wait_for_end(yarn, sleeper)

    for app in yarn.cluster_applications().data["apps"]["app"]:
        print("app:", app["name"], app["applicationType"], app["state"])
    killed = yarn.cluster_applications(states=["KILLED"]).data["apps"]["app"]
    print("killed:", [app["name"] for app in killed])


def attempts(yarn: ResourceManager, app: str) -> list[object]:
    data = yarn.cluster_application_attempts(app).data
    return list(data["appAttempts"]["appAttempt"])


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text().strip(), sys.argv[2:])
