// An app that tells the tests what it is and what it sees.
const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");

const version = fs.readFileSync("VERSION", "utf8");
const id = crypto.randomUUID();
const streams = [];

console.log(`\x1b[2Jstarting ${version}`);
if (version === "crash") {
  console.error("cannot find the database");
  process.exit(3);
}

const pages = {
  "/": () => version,
  "/id": () => id,
  "/env": () => JSON.stringify(process.env),
  "/address": () => JSON.stringify(os.networkInterfaces().eth0[0].address),
  "/read": (_, query) => fs.readFileSync(query.get("path")),
  "/headers": (request) => JSON.stringify(request.headers),
  "/exists": (_, query) => String(fs.existsSync(query.get("path"))),
  "/touch": (_, query) => fs.writeFileSync(query.get("path"), ""),
  "/release": () => streams.forEach((stream) => stream.end("second\n")),
};

const server = http.createServer((request, response) => {
  const url = new URL(request.url, "http://app");
  if (url.pathname === "/stream") {
    streams.push(response);
    return response.write("first\n");
  }
  if (url.pathname === "/slow") {
    return setTimeout(() => response.end(id), 700);
  }
  const page = pages[url.pathname];
  response.statusCode = page ? 200 : 500;
  response.end(page?.(request, url.searchParams));
});

// Echoes one short text frame.
server.on("upgrade", (request, socket) => {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = crypto.createHash("sha1").update(key).digest("base64");
  socket.write(
    `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
  );
  socket.once("data", (frame) => {
    const text = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
    socket.end(Buffer.concat([Buffer.from([0x81, text.length]), text]));
  });
});

server.listen(Number(process.env.PORT));
