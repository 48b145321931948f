const http = require("node:http");

const greeting = process.env.GREETING ?? "Hello from Setpoint";

/** @type {http.RequestListener} */
const greet = (_request, response) => {
  response.setHeader("Content-Type", "text/plain; charset=utf-8");
  response.end(`${greeting}\n`);
};

http.createServer(greet).listen(Number(process.env.PORT ?? 3000));
