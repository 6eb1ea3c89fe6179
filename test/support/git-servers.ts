import { execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { freePort } from "./port.js";
import { until } from "./project.js";
import { scratch, writeFiles } from "./repository.js";

// Real servers on loopback. Each lasts until its test ends.

export const SSHD = ["/usr/sbin/sshd"].find(existsSync);

/** `git http-backend` for the repositories in `root`, behind a password. It gives the address. */
export async function serveHttp(root: string, user: string, password: string) {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`${user}:${password}`)}`) {
      return void response.writeHead(401, { "WWW-Authenticate": 'Basic realm="git"' }).end();
    }
    const { pathname, search } = new URL(request.url ?? "", "http://localhost");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: String(request.headers["git-protocol"] ?? ""),
      REMOTE_USER: user,
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    };
    const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(backend.stdin.on("error", () => {}));
    const output = Buffer.concat(await backend.stdout.toArray());
    const end = output.indexOf("\r\n\r\n");
    const lines = output.toString("latin1", 0, end).split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** OpenSSH's server, which lets in only a new key. It gives the address, and an ssh command that has the key. */
export async function serveSsh() {
  const [folder, port] = [scratch(), await freePort()];
  for (const name of ["host", "key"])
    execFileSync("ssh-keygen", ["-qt", "ed25519", "-N", "", "-f", join(folder, name)]);
  writeFiles(folder, {
    known: `[127.0.0.1]:${port} ${readFileSync(join(folder, "host.pub"))}`,
    server: `ListenAddress 127.0.0.1:${port}
      HostKey ${folder}/host
      AuthorizedKeysFile ${folder}/key.pub
      AuthenticationMethods publickey
      KexAlgorithms curve25519-sha256
      StrictModes no
      PidFile none
      SetEnv HOME=${folder}
    `,
  });
  const log = startServer(SSHD ?? "", ["-D", "-e", "-f", join(folder, "server")]);
  await until(() => log().includes("Server listening"));
  return {
    url: `ssh://${userInfo().username}@127.0.0.1:${port}`,
    command: `ssh -F none -i ${folder}/key -o IdentitiesOnly=yes -o UserKnownHostsFile=${folder}/known`,
  };
}

/** The function gives what the server has printed, and throws if it has ended. */
export function startServer(
  program: string,
  args: string[],
  options: SpawnOptions = {},
  atEnd: (stop: () => Promise<void>) => void = onTestFinished,
) {
  const server = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const ended = once(server, "exit");
  let log = "";
  for (const output of [server.stdout, server.stderr])
    output.on("data", (chunk) => {
      log += chunk;
    });
  atEnd(async () => {
    server.kill("SIGKILL");
    await ended;
  });
  return () => {
    if (server.exitCode !== null) throw new Error(`${program} ended:\n${log}`);
    return log;
  };
}
