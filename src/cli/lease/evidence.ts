import { messageOf } from "../../errors.js";
import type { EvidenceTarget } from "../../leases/evidence/commit.js";
import { resolveAddress } from "./store.js";

/**
 * `evidence` in the drover.yaml of the current folder. A store that is named in full works with no repository and
 * whatever that file holds, so a fault in the file is only told to `warn`.
 */
export async function configuredEvidence(warn: (text: string) => void): Promise<string | undefined> {
  const [{ findProject }, { loadLeaseSettings }] = await Promise.all([
    import("../../config/project-folder.js"),
    import("../../config/load.js"),
  ]);
  const project = await findProject(process.cwd()).catch(() => undefined);
  if (!project) return undefined;
  return loadLeaseSettings(project.directory).then(
    ({ evidence }) => evidence,
    (error: unknown) => void warn(`"evidence" was not read: ${messageOf(error)}`),
  );
}

export async function evidenceTarget(address: string): Promise<EvidenceTarget> {
  const { locateEvidence } = await import("../../leases/evidence/commit.js");
  return locateEvidence(address, (await resolveAddress(address)).place);
}
