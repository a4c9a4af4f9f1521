"""The errors of A2A 1.0, on the wire and as its SDK's client understands them."""

import asyncio

import httpx
import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.utils import errors

SAID = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Hello."}]}


def sending(configuration=None, **fields):
    return "SendMessage", {"message": SAID | fields, "configuration": configuration}


def test_each_fault_has_its_own_code_and_nothing_of_it_is_kept(open_agent, hosted):
    owner = hosted(agent := open_agent("Hello."))

    def post(method, params, version="1.0", path="/a2a", **more):
        call = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params} | more
        return owner.post(path, json=call, headers={"A2A-Version": version}).json()

    for reply, code in [
        (post(*sending(), "2.0"), -32009),
        (post(*sending(), "", "/a2a?A2A-Version=0.3"), -32009),
        (post("message/send", {}, ""), -32009),
        (post("Dance", {}), -32601),
        (post("SendMessage", {}), -32602),
        (post(*sending(messageId=None)), -32602),
        (post(*sending(role="ROLE_AGENT")), -32602),
        (post(*sending(parts=[])), -32602),
        (post("GetTask", {}), -32602),
        (post(*sending(task_id="t")), -32001),
        (post("CancelTask", {"id": "t"}), -32001),
        (post("ListTaskPushNotificationConfigs", {"taskId": "t"}), -32003),
        (post(*sending({"taskPushNotificationConfig": {"url": "https://a.test"}})), -32003),
        (post("GetExtendedAgentCard", None), -32004),
        (post(*sending(parts=[{"url": "a.png"}])), -32005),
        (post(*sending({"acceptedOutputModes": ["image/png"]})), -32005),
    ]:
        assert (reply["id"], reply["error"]["code"]) == (7, code)
    assert {post(*sending(), id=each)["error"]["code"] for each in (None, True)} == {-32600}
    assert not agent.record.last(1, "message")
    assert all("result" in post(*sending(), version) for version in ("1.0.2", ""))

    async def session():
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {owner.token}"}) as http:
            client = await create_client(owner.url, ClientConfig(httpx_client=http))
            assert not (await client.list_tasks(types.ListTasksRequest())).tasks
            with pytest.raises(errors.TaskNotFoundError):
                await client.get_task(types.GetTaskRequest(id="t"))
            with pytest.raises(errors.PushNotificationNotSupportedError):
                await client.get_task_push_notification_config(
                    types.GetTaskPushNotificationConfigRequest(task_id="t", id="c")
                )

    asyncio.run(session())
