// Checks the schema with the reference implementation, and subscribes with the usual WebSocket client.
import assert from "node:assert/strict";
import { assertValidSchema, buildClientSchema, buildSchema, getIntrospectionQuery } from "graphql";
import { createClient } from "graphql-ws";
import WebSocket from "ws";

setTimeout(() => assert.fail("out of time"), 200_000).unref();
const url = `${process.env.SETPOINT_URL}/graphql`;
const headers = { Authorization: `Bearer ${process.env.SETPOINT_TOKEN}` };
const post = async (query) => (await fetch(url, { method: "POST", headers, body: JSON.stringify({ query }) })).json();

const introspected = await post(getIntrospectionQuery());
assert.equal(introspected.errors, undefined);
const schema = buildClientSchema(introspected.data);
assertValidSchema(schema);
assert.equal(String(schema.getType("WidgetSpec").getFields().size.type), "Int");
assertValidSchema(buildSchema(await (await fetch(url, { headers })).text()));
console.log("introspection passed");

const resize = (size) => post(`mutation { applyWidget(name: "ws", spec: {size: ${size}}) { metadata { resourceVersion } } }`);
const since = (await resize(1)).data.applyWidget.metadata.resourceVersion;
await resize(2);
const connect = (connectionParams) => createClient({ url: url.replace("http", "ws"), webSocketImpl: WebSocket, connectionParams, retryAttempts: 0 });
const query = `subscription { widgets(since: "${since}") { type object { spec { size } } } }`;
const client = connect(headers);
const events = client.iterate({ query });
assert.deepEqual((await events.next()).value.data.widgets, { type: "modified", object: { spec: { size: 2 } } });
await resize(3);
assert.equal((await events.next()).value.data.widgets.object.spec.size, 3);
await client.dispose();
await assert.rejects(connect({ Authorization: "Bearer wrong" }).iterate({ query }).next());
console.log("subscription passed");
