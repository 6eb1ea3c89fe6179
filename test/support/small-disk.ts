import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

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

/** For `test.runIf`. A container may not allow a mount even in CI, so this skips there too, with a message. */
export function canMount() {
  const folder = mkdtempSync(join(tmpdir(), "drover-disk-"));
  const disk = mountSmallDisk(folder, 1);
  disk?.unmount();
  rmdirSync(folder);
  if (!disk) console.warn("Skipping the tests that fill a disk. They mount a small one, which takes root on Linux.");
  return disk !== undefined;
}
