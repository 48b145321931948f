"""Takes the server's URL, a token, a start command, a repository and the gateway's CA."""

import ssl
import sys
import time
from http.client import HTTPSConnection
from urllib.parse import urlsplit

from render.public_api import AuthenticatedClient
from render.public_api import models as m
from render.public_api.api.deploys import create_deploy, list_deploys, retrieve_deploy, rollback_deploy
from render.public_api.api.services import (
    create_service,
    delete_service,
    get_env_vars_for_service,
    list_instances,
    list_services,
    retrieve_service,
    scale_service,
    update_env_vars_for_service,
)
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


def page(service):
    place = urlsplit(service.service_details.url)
    visitor = HTTPSConnection("127.0.0.1", place.port, context=ssl.create_default_context(cafile=ca))
    visitor.request("GET", "/", headers={"Host": place.netloc})
    return visitor.getresponse().read().decode()


def create(kind, details, **more):
    body = m.ServicePOST(type_=kind, name=kind.value, owner_id=owner.id, repo=repo, service_details=details, **more)
    return parsed(create_service.sync(client=client, body=body), m.ServiceAndDeploy)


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
