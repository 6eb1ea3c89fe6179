import type { Clone } from "../adapters/clone/clone.js";
import { Contents } from "../adapters/clone/contents.js";
import { type Checkout, type RemoteAddress, settingOf } from "../git/checkout.js";
import type { GitSettings } from "../git/settings.js";
import type { Context } from "./context.js";

interface Means {
  clone: Clone;
  checkout: Checkout;
  remote: RemoteAddress;
  work: RemoteAddress | undefined;
  /** The name of `remote` in the checkout. */
  remoteName: string | undefined;
  context(): Context;
}

/** It asks which branch is the base only once a commit has LFS files or submodules. */
export function openContents({ clone, checkout, remote, work, remoteName, context }: Means): Contents {
  let branch: string | undefined;
  async function base(): Promise<string> {
    const { fetchBase } = await import("./one-off-worker.js");
    branch ??= (await fetchBase(context(), await context().ports.remote.tips())).base;
    return clone.git.run(["rev-parse", "--verify", `refs/remotes/origin/${branch}`]);
  }
  const team = { ...remote, settings: [...remote.settings, ...lfsSettings(checkout, remoteName)] };
  return new Contents(clone, checkout, { remote: team, work, base }, (text) =>
    context().ports.report({ type: "note", text }),
  );
}

/** How the person's own git-lfs reaches the remote. */
function lfsSettings(checkout: Checkout, remoteName: string | undefined): GitSettings {
  const addresses = ["lfsurl", "lfspushurl"].flatMap((key): GitSettings => {
    const address = settingOf(checkout, `remote.${remoteName}.${key}`);
    return address ? [[`remote.origin.${key}`, address]] : [];
  });
  return [...checkout.config.filter(([key]) => key.startsWith("lfs.")), ...addresses];
}
