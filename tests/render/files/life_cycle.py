"""Takes the server's URL, a token, a start command, a repository and the gateway's CA."""

import asyncio
import json
import ssl
import sys
import time
from http.client import HTTPSConnection
from urllib.parse import urlsplit

import aiohttp
from render.public_api import AuthenticatedClient
from render.public_api import models as m
from render.public_api.api.audit_logs import list_owner_audit_logs
from render.public_api.api.custom_domains import create_custom_domain
from render.public_api.api.deploys import (
    create_deploy,
    list_deploys,
    retrieve_deploy,
    rollback_deploy,
)
from render.public_api.api.events import retrieve_event
from render.public_api.api.logs import list_logs
from render.public_api.api.metrics import get_memory
from render.public_api.api.one_off_jobs import post_job, retrieve_job
from render.public_api.api.projects_environments import (
    create_project,
    list_environments,
)
from render.public_api.api.registry_credentials import create_registry_credential
from render.public_api.api.services import (
    create_service,
    delete_service,
    get_env_vars_for_service,
    list_events,
    list_instances,
    list_services,
    retrieve_service,
    scale_service,
    update_env_vars_for_service,
)
from render.public_api.api.services_headers import add_headers
from render.public_api.api.services_routes import add_route
from render.public_api.api.webhooks import create_webhook
from render.public_api.api.workspaces import list_owners

url, token, start, repo, ca = sys.argv[1:]
client = AuthenticatedClient(base_url=f"{url}/v1", token=token, raise_on_unexpected_status=True)


def parsed(answer, kind):
    assert type(answer) is kind, answer
    return answer


def until(holds):
    deadline = time.monotonic() + 120
    while not (result := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def await_live(service, deploy):
    def ended():
        now = parsed(retrieve_deploy.sync(service.id, deploy, client=client), m.Deploy)
        return now.finished_at and now

    assert until(ended).status is m.DeployStatus.LIVE, ended()


def page(service, path="/"):
    place = urlsplit(service.service_details.url)
    visitor = HTTPSConnection("127.0.0.1", place.port, context=ssl.create_default_context(cafile=ca))
    visitor.request("GET", path, headers={"Host": place.netloc})
    return visitor.getresponse().read().decode()


def create(kind, details, **more):
    body = m.ServicePOST(type_=kind, name=kind.value, owner_id=owner.id, repo=repo, service_details=details, **more)
    return parsed(create_service.sync(client=client, body=body), m.ServiceAndDeploy)


async def follow(service, word):
    """The SDK has no WebSocket of its own, so this parses the messages with its class."""
    query = {"ownerId": owner.id, "resource": service.id, "text": word, "type": "app"}
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as session,
        session.ws_connect(f"{url}/v1/logs/subscribe", params=query) as socket,
    ):
        page(service, f"/?{word}")
        return m.Log.from_dict(json.loads(await socket.receive_str(timeout=120)))


def greeting(value):
    return [m.EnvVarKeyValue(key="GREETING", value=value)]


owner = parsed(list_owners.sync(client=client)[0].owner, m.Owner)
python = m.ServiceRuntime.PYTHON
native = {"runtime": python, "env_specific_details": m.NativeEnvironmentDetailsPOST("true", start)}

made = create(m.ServiceType.WEB_SERVICE, m.WebServiceDetailsPOST(**native), env_vars=greeting("one"))
web = made.service
details = parsed(web.service_details, m.WebServiceDetails)
assert parsed(details.env_specific_details, m.NativeEnvironmentDetails).start_command == start
await_live(web, made.deploy_id)
assert page(web) == "one,\n"

update_env_vars_for_service.sync(web.id, client=client, body=greeting("two"))
assert [item.env_var.value for item in get_env_vars_for_service.sync(web.id, client=client)] == ["two"]
await_live(web, parsed(create_deploy.sync(web.id, client=client, body=m.CreateDeployBody()), m.Deploy).id)
assert page(web) == "two,\n"

line = asyncio.run(follow(web, "needle"))
assert [parsed(it, m.Log).id for it in list_logs.sync(client=client, owner_id=owner.id, resource=[web.id], text=["needle"]).logs] == [line.id]

job = parsed(post_job.sync(web.id, client=client, body=m.PostJobBody("seq 25")), m.Job)
until(lambda: retrieve_job.sync(web.id, job.id, client=client).status is m.JobStatus.SUCCEEDED)
for direction in m.LogDirection:
    seen, period = [], {}
    while True:
        logs = list_logs.sync(client=client, owner_id=owner.id, resource=[job.id], direction=direction, limit=7, **period)
        seen += [int(it.message) for it in logs.logs if it.message.isdigit()]
        period = {"start_time": logs.next_start_time, "end_time": logs.next_end_time}
        assert len(seen) <= 25, seen
        if not logs.has_more:
            break
    assert seen == sorted(range(1, 26), reverse=direction is m.LogDirection.BACKWARD), seen

events = {it.event.type_.value: it.event for it in list_events.sync(web.id, client=client)}
for name, kind in [("deploy_started", m.DeployStarted), ("build_ended", m.BuildEnded), ("deploy_ended", m.DeployEnded), ("job_run_ended", m.JobRunEnded)]:
    # The SDK takes any details for its first class, which requires nothing.
    parsed(kind.from_dict(events[name].details.to_dict()), kind)
    parsed(retrieve_event.sync(events[name].id, client=client), m.Event)
parsed(until(lambda: get_memory.sync(client=client, resource=web.id))[0], m.TimeSeries)
parsed(list_owner_audit_logs.sync(owner.id, client=client)[0].audit_log, m.AuditLog)
parsed(create_custom_domain.sync(web.id, client=client, body=m.CreateCustomDomainBody("shop.example.com"))[0], m.CustomDomain)
parsed(add_headers.sync(web.id, client=client, body=m.HeaderInput("/*", "X-A", "b")).headers, m.Header)
parsed(add_route.sync(web.id, client=client, body=m.RoutePost(m.RouteType.REDIRECT, "/a", "/b")), m.Route)
plan = m.ProjectPOSTInput("Shop", owner.id, [m.ProjectPOSTEnvironmentInput("Production")])
project = parsed(create_project.sync(client=client, body=plan), m.Project)
parsed(list_environments.sync(client=client, project_id=[project.id])[0].environment, m.Environment)
login = m.CreateRegistryCredentialBody(m.RegistryCredentialRegistry.GITHUB, "ghcr", "me", "token", owner.id)
parsed(create_registry_credential.sync(client=client, body=login), m.RegistryCredential)
off = m.WebhookPOSTInput(owner.id, f"{url}/unused", "off", False, [m.EventType.DEPLOY_ENDED])
parsed(create_webhook.sync(client=client, body=off), m.Webhook)

assert scale_service.sync_detailed(web.id, client=client, body=m.ScaleServiceBody(2)).status_code == 202
until(lambda: len(list_instances.sync(web.id, client=client)) == 2)
back = rollback_deploy.sync(web.id, client=client, body=m.RollbackDeployBody(made.deploy_id))
await_live(web, parsed(back, m.Deploy).id)
assert page(web) == "one,\n"
assert [item.deploy.trigger.value for item in list_deploys.sync(web.id, client=client)] == ["rollback", "api", "manual"]

nightly = m.CronJobDetailsPOST(
    runtime=python, schedule="0 3 * * *", env_specific_details=m.NativeEnvironmentDetails("true", "true")
)
for kind, sent, expected in [
    (m.ServiceType.PRIVATE_SERVICE, m.PrivateServiceDetailsPOST(**native), m.PrivateServiceDetails),
    (m.ServiceType.BACKGROUND_WORKER, m.BackgroundWorkerDetailsPOST(**native), m.BackgroundWorkerDetails),
    (m.ServiceType.CRON_JOB, nightly, m.CronJobDetails),
    (m.ServiceType.STATIC_SITE, m.StaticSiteDetailsPOST(publish_path="."), m.StaticSiteDetails),
]:
    other = create(kind, sent)
    await_live(other.service, other.deploy_id)
    parsed(retrieve_service.sync(other.service.id, client=client).service_details, expected)

for item in list_services.sync(client=client):
    assert delete_service.sync_detailed(item.service.id, client=client).status_code == 204
assert list_services.sync(client=client) == []
parsed(retrieve_service.sync(web.id, client=client), m.Error)
