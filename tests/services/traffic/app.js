// An app that the tests can steer: it fails, or streams events, when told to.
const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");

const name = fs.readFileSync("NAME", "utf8");
const id = crypto.randomUUID();
const streams = [];
let isBroken = false;

const server = http.createServer((request, response) => {
  const url = new URL(request.url, "http://app");
  if (url.pathname === "/events") {
    response.setHeader("Content-Type", url.searchParams.get("type"));
    response.flushHeaders();
    return streams.push(response);
  }
  if (url.pathname === "/emit") {
    streams.forEach((stream) => stream.write(`data: ${url.searchParams.get("data")}\n\n`));
  }
  isBroken ||= url.pathname === "/break";
  response.statusCode = isBroken && url.pathname !== "/healthz" ? 500 : 200;
  response.setHeader("X-Instance", id);
  response.setHeader("X-Target", request.url);
  response.write(name);
  request.pipe(response);
});

server.listen(Number(process.env.PORT));
