import { execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { startServer } from "./git-servers.js";
import { freePort } from "./port.js";
import { until } from "./project.js";
import { writeFiles } from "./repository.js";

const NOBODY = 65534;
export const PASSWORD = "correct-horse-battery";
export const GITEA = [
  process.env.GITEA ?? "",
  fileURLToPath(new URL("../../.ci/tools/gitea/bin/gitea", import.meta.url)),
].find(existsSync);

export type GiteaServer = Awaited<ReturnType<typeof serveGitea>>;

/**
 * The real Gitea on loopback, with LFS. `users` gives each account the scopes of its token. It lasts
 * until its test ends, unless `atEnd` takes the clean-up.
 */
export async function serveGitea(
  users: Record<string, string> = { ada: "all" },
  atEnd: (cleanUp: () => Promise<void>) => void = onTestFinished,
  pageSize = 50,
) {
  const [folder, port] = [realpathSync(mkdtempSync(join(tmpdir(), "drover-gitea-"))), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const settings = {
    server: [
      "HTTP_ADDR=127.0.0.1",
      `HTTP_PORT=${port}`,
      `ROOT_URL=${url}/`,
      "DISABLE_SSH=true",
      "OFFLINE_MODE=true",
      "LFS_START_SERVER=true",
    ],
    database: ["DB_TYPE=sqlite3", `PATH=${folder}/gitea.db`, "SQLITE_JOURNAL_MODE=WAL", "SQLITE_TIMEOUT=60000"],
    security: ["INSTALL_LOCK=true"],
    api: [`MAX_RESPONSE_ITEMS=${pageSize}`],
    indexer: ["ISSUE_INDEXER_TYPE=db"],
    "cron.update_checker": ["ENABLED=false"],
    actions: ["ENABLED=false"],
    log: ["LEVEL=Error"],
  };
  const config = join(folder, "app.ini");
  const sections = Object.entries(settings).map(([name, lines]) => `[${name}]\n${lines.join("\n")}\n`);
  writeFiles(folder, { "app.ini": sections.join("") });
  // It refuses to run as root.
  const owner = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (owner) for (const path of [folder, config]) chownSync(path, NOBODY, NOBODY);
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    USER: owner ? "nobody" : userInfo().username,
    GITEA_WORK_DIR: folder,
  };
  const options = { ...owner, cwd: folder, env };
  const gitea = (command: string) =>
    execFileSync(GITEA ?? "", ["--config", config, ...command.split(" ")], { ...options, encoding: "utf8" }).trim();
  gitea("migrate");
  const tokens: Record<string, string> = {};
  for (const [name, scopes] of Object.entries(users)) {
    const account = `--username ${name} --email ${name}@example.com --password ${PASSWORD} --must-change-password=false`;
    tokens[name] = gitea(`admin user create ${account} --access-token --access-token-scopes ${scopes}`).slice(-40);
  }
  const log = startServer(GITEA ?? "", ["--config", config, "web"], options, (stop) =>
    atEnd(async () => {
      await stop();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    }),
  );
  await until(() => {
    log();
    return fetch(`${url}/api/healthz`).then(
      ({ ok }) => ok,
      () => false,
    );
  });

  /** `request` is a method and a path, such as `POST user/repos`. */
  async function call(by: string, request: string, body?: object) {
    const [method, path] = request.split(" ");
    const headers = { Authorization: `token ${tokens[by]}`, "Content-Type": "application/json" };
    const reply = await fetch(`${url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Gitea answered ${reply.status} to ${request}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }
  return { url, tokens, call, folder };
}
