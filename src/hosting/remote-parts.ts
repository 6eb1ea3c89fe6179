interface RemoteParts {
  /** In lower case, with no port. */
  host: string;
  /** The scheme, host and port, if git reaches it over HTTP. */
  origin: string | undefined;
  /** With no slash at either end, and no `.git`. */
  path: string;
}

const REMOTE = /^(?:(https?|ssh|git):\/\/)?(?:[^/]+@)?([\w.-]+)(?:(:\d+)\/|[:/])\/?([\w.~/-]+?)(?:\.git)?\/?$/i;

/** What a git remote's address says of its forge. Undefined for a folder. */
export function partsOfRemote(remoteUrl: string): RemoteParts | undefined {
  const [, scheme = "", host, port = "", path] = REMOTE.exec(remoteUrl) ?? [];
  if (!host || !path) return undefined;
  const origin = /^http/i.test(scheme) ? `${scheme}://${host}${port}`.toLowerCase() : undefined;
  return { host: host.toLowerCase(), origin, path };
}
