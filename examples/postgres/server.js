import http from "node:http";
import pg from "pg";

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
// The pool replaces an idle connection that the database has closed.
pool.on("error", (error) => console.error(error.message));

// Before listening, so that a Deploy with a wrong URL never takes the traffic.
await pool.query("CREATE TABLE IF NOT EXISTS visits (at timestamptz NOT NULL DEFAULT now())");

/**
 * @param {http.IncomingMessage} _request
 * @param {http.ServerResponse} response
 */
const count = async (_request, response) => {
  response.setHeader("Content-Type", "text/plain; charset=utf-8");
  try {
    await pool.query("INSERT INTO visits DEFAULT VALUES");
    const { rows } = await pool.query("SELECT count(*) FROM visits");
    response.end(`Visit ${rows[0].count}, counted by PostgreSQL\n`);
  } catch (error) {
    console.error(error);
    response.writeHead(503).end("The database does not answer\n");
  }
};

http.createServer(count).listen(Number(process.env.PORT ?? 3000));
