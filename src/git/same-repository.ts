import { resolve } from "node:path";

const SERVER = /^(?:\w+:\/\/(?:[^/]*@)?([^/]+?)(?::\d+)?\/|(?:[^/]*@)?([^/:]+):(?!\/\/))(.*)$/s;

/** One name for all the ways to reach a repository: by ssh or https, with a user or without, with `.git` or without. */
export function repositoryName(url: string, directory = "."): string {
  const bare = (path: string): string => path.replace(/\/*(\.git)?\/*$/, "");
  const [, host = "", scpHost = "", path] = SERVER.exec(url) ?? [];
  if (path === undefined) return bare(resolve(directory, url.replace(/^file:\/\//, "")));
  return bare(`${host}${scpHost}/${path.replace(/^\/+/, "")}`).toLowerCase();
}
