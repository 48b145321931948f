import http from "node:http";
import ms from "ms";

/** @type {http.RequestListener} */
const greet = (_request, response) => {
  const uptime = ms(Math.round(process.uptime() * 1000), { long: true });
  response.setHeader("Content-Type", "text/plain; charset=utf-8");
  response.end(`Hello from Node, up for ${uptime}\n`);
};

http.createServer(greet).listen(Number(process.env.PORT ?? 3000));
