import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { needs } from "./needs.js";

/** Mounts a small disk in memory at the folder. Undefined without the right to, which takes root on Linux. */
export function mountSmallDisk(folder: string, mib = 16) {
  mkdirSync(folder, { recursive: true });
  if (spawnSync("mount", ["-t", "tmpfs", "-o", `size=${mib}m`, "tmpfs", folder]).status !== 0) return undefined;
  const unmount = () => {
    process.off("exit", unmount);
    spawnSync("umount", ["--lazy", folder]);
  };
  process.once("exit", unmount);
  const filler = join(folder, "filler");
  return {
    folder,
    /** To the last byte. */
    fill() {
      try {
        for (const block = Buffer.alloc(2 ** 20); ; ) appendFileSync(filler, block);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
      }
    },
    free: () => rmSync(filler, { force: true }),
    unmount,
  };
}

export type SmallDisk = NonNullable<ReturnType<typeof mountSmallDisk>>;

/** For `test.runIf`. */
export function canMount() {
  const folder = mkdtempSync(join(tmpdir(), "drover-disk-"));
  const disk = mountSmallDisk(folder, 1);
  disk?.unmount();
  rmdirSync(folder);
  return needs("a small disk to fill", disk, "Mounting one takes root on Linux, and in a container, CAP_SYS_ADMIN.");
}
