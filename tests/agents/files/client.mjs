// Drives the server with both major versions of the official TypeScript client, over HTTP and stdio.
import assert from "node:assert/strict";
import * as two from "@modelcontextprotocol/client";
import * as twoStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

setTimeout(() => assert.fail("out of time"), 200_000).unref();
const url = new URL("/mcp", process.env.SETPOINT_URL);
const http = { requestInit: { headers: { Authorization: `Bearer ${process.env.SETPOINT_TOKEN}` } } };
const stdio = { command: process.argv[2], args: ["mcp"], env: process.env };
const info = { name: "test", version: "1" };

async function exercise(name, client, transport) {
  const isOld = client instanceof Client;
  const updated = new Promise((resolve) =>
    client.setNotificationHandler(isOld ? ResourceUpdatedNotificationSchema : "notifications/resources/updated", resolve),
  );
  await client.connect(transport);
  // From here on, the client checks each result against the tool's output schema.
  assert((await client.listTools()).tools.some((tool) => tool.name === "deploy"));
  const attempt = (tool, given, options) =>
    client.callTool({ name: tool, arguments: given }, ...(isOld ? [undefined, options] : [options]));
  const call = async (...all) => {
    const result = await attempt(...all);
    assert(!result.isError, JSON.stringify(result));
    return result.structuredContent;
  };
  const widget = { kind: "widgets", name };
  await call("discover", {});
  await call("schema", { kind: "Service" });
  await call("plan", { ...widget, spec: { size: 1 } });
  await call("apply", { ...widget, spec: { size: 1 } });
  for (const tool of ["get", "changes", "diagnose"]) await call(tool, widget);
  assert.equal((await call("list", { kind: "Widget" })).items[0].name, name);
  assert((await attempt("get", { kind: "Postgres", name })).isError);

  const uri = `setpoint://namespaces/default/widgets/${name}`;
  assert((await client.listResourceTemplates()).resourceTemplates.length > 0);
  await (isOld ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }));
  await call("apply", { ...widget, patch: { spec: { size: 2 } } });
  assert.equal((await updated).params.uri, uri);
  assert.equal(JSON.parse((await client.readResource({ uri })).contents[0].text).spec.size, 2);

  let waiting;
  await new Promise((onprogress) => (waiting = call("wait", { ...widget, condition: "Deleted" }, { onprogress })));
  await call("delete", widget);
  assert((await waiting).met);
  await client.close();
  console.log(name, "passed");
}

const modern = () => new two.Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await exercise("http-one", new Client(info), new StreamableHTTPClientTransport(url, http));
await exercise("stdio-one", new Client(info), new StdioClientTransport(stdio));
await exercise("http-two", modern(), new two.StreamableHTTPClientTransport(url, http));
await exercise("stdio-two", modern(), new twoStdio.StdioClientTransport(stdio));
