// Runs the scenarios of the conformance suite that do not call its own sample tools, resources and prompts,
// or a capability that the server does not declare. The suite cannot send a token, so a proxy adds one.
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { promisify } from "node:util";

const scenarios = [
  "server-initialize",
  "ping",
  "tools-list",
  "resources-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];
const proxy = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${process.env.SETPOINT_TOKEN}` };
  const onward = http.request(`${process.env.SETPOINT_URL}/mcp`, { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.on("error", () => response.destroy()).pipe(response);
  });
  response.on("close", () => onward.destroy());
  request.pipe(onward).on("error", () => response.destroy());
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const suite = ["--import", "./glob-hook.mjs", "node_modules/@modelcontextprotocol/conformance/dist/index.js", "server"];
for (const scenario of scenarios) {
  const flags = ["--url", `http://127.0.0.1:${proxy.address().port}/mcp`, "--scenario", scenario];
  const { stdout } = await promisify(execFile)(process.execPath, [...suite, ...flags], { timeout: 100_000 });
  if (!/Passed: ([1-9]\d*)\/\1, 0 failed/.test(stdout)) throw new Error(stdout);
  console.log(scenario, "passed");
}
proxy.close();
proxy.closeAllConnections();
