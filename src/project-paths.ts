import { posix } from "node:path";
import picomatch from "picomatch";

/**
 * People write a project's paths from its folder, and git names them from the top of the repository. `folder` is the
 * project's, from the top, and is undefined for a project at the top.
 */
export function fromTop(folder: string | undefined, path: string): string {
  return folder && !posix.isAbsolute(path) ? posix.join(folder, path) : path;
}

/** The way back. A path outside the folder starts with `../`. */
export function fromFolder(folder: string | undefined, path: string): string {
  return folder && !posix.isAbsolute(path) ? posix.relative(`/${folder}`, `/${path}`) || "." : path;
}

/** `fromTop` for a glob. As in a .gitignore, a leading `/` stands for the folder, and a leading `!` makes an exception. */
export function globFromTop(folder: string | undefined, glob: string): string {
  if (!folder) return glob;
  const [, not = "", rest = ""] = /^(!?)\/*(.*)$/s.exec(glob) ?? [];
  const literal = picomatch.scan(rest).isGlob ? folder.replace(/[*?()[\]{}|!+@\\]/g, "\\$&") : folder;
  return `${not}${posix.join(literal, rest)}`;
}
