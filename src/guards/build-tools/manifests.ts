import { kept } from "../manifest.js";
import type { Trail } from "./trail.js";

/** A tool whose manifest has few enough ways to drop a test that patterns find them. */
interface Manifest {
  files: RegExp;
  comments: RegExp;
  /** What chooses tests or skips them. */
  switches: RegExp;
  /** What may be added, but not taken away. */
  needed?: RegExp;
}

const MANIFESTS: Record<string, Manifest> = {
  dotnet: {
    files: /\.([cf]sproj|vbproj|props|targets|runsettings|sln[xf]?)$/,
    comments: /<!--[\s\S]*?(-->|$)/g,
    switches:
      /<(IsTestProject(?![^>]*>\s*true)|(VSTest)?TestCaseFilter|VSTest(Setting|ListTests)|RunSettingsFilePath|EnableDefault(Compile)?Items|DefaultItemExcludes)\b[^<]*|<Compile\s[^<>]*\bRemove\s*=[^<>]*|<Target\s[^<>]*\bName="VSTest"/gi,
    needed: /"Microsoft\.NET\.Test\.Sdk"|(?<!<ProjectReference\s[^<>]{0,200})"[^"\n]+\.(?:[cf]s|vb)proj"/g,
  },
  mix: {
    files: /(^|\/)mix\.exs$/,
    comments: /^\s*#.*/gm,
    switches: /(?<![\w.])"?test(_paths|_pattern|_load_filters)?"?:\s*(\[[^\]]*|["&~].*)/g,
  },
  swift: {
    files: /(^|\/)Package(@swift-[\d.]+)?\.swift$/,
    comments: /^\s*\/\/.*|\/\*[\s\S]*?\*\//gm,
    switches: /\.testTarget\((?:(?!\.\w*[tT]arget\(\s*name:\s*"[^"]*"\s*,)[\s\S])*?\b(exclude|sources):\s*\[[^\]]*/g,
    needed: /\.testTarget\(\s*name:\s*"[^"]*"/g,
  },
};

export function followManifests(trail: Trail, tool: string): void {
  const manifest = MANIFESTS[tool];
  if (!manifest || !trail.isNew(tool)) return;
  const { files, comments, switches, needed } = manifest;
  const found = (text: string, pattern?: RegExp): string[] =>
    ((pattern && text.replace(comments, "").match(pattern)) ?? []).map((one) => one.replace(/\s+/g, ""));
  // A new dependency may stand between a target's name and its excludes.
  const part = (text: string, old: string): string =>
    JSON.stringify([
      found(text, switches).map((one) => one.replace(/dependencies:\[[^\]]*\]/, "")),
      kept(found(text, needed), found(old, needed)),
    ]);
  for (const path of trail.changed(files))
    trail.protect(path, `which tests ${trail.caller} runs through ${tool}`, part);
}
