import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import picomatch from "picomatch";
import ts from "typescript";

/** The fold, and the state that it builds. */
const FOLD = ["src/epic/fold/**/*.ts", "src/epic/model/state.ts"];

/** One file for each FOLD_VERSION, which holds the digest of the fold at that version. */
export const RECORDS = "test/fixtures/fold-digests";

export function foldSources() {
  const files = readdirSync("src", { recursive: true }).map((file) => `src/${file}`);
  return FOLD.flatMap((glob) => {
    const matched = files.filter((file) => picomatch.isMatch(file, glob));
    if (matched.length === 0) throw new Error(`No file matches ${glob}. If the fold has moved, correct FOLD.`);
    return matched.map((file) => readFileSync(file, "utf8"));
  });
}

export function versionIn(sources: string[]) {
  const [, version] = /^export const FOLD_VERSION = (\d+);/m.exec(sources.join("\n")) ?? [];
  if (!version) throw new Error("No file of the fold declares FOLD_VERSION.");
  return Number(version);
}

/** A digest of the syntax alone. Comments, imports, `export`, layout and the file that holds a part do not count. */
export function digestOf(sources: string[]) {
  const shapes = sources
    .flatMap((source) => [...ts.createSourceFile("fold.ts", source, ts.ScriptTarget.Latest).statements])
    .filter((statement) => !ts.isImportDeclaration(statement) && !ts.isExportDeclaration(statement))
    .map((statement) => JSON.stringify(shapeOf(statement)));
  return hash("sha256", shapes.sort().join("\n"));
}

function shapeOf(node: ts.Node): unknown {
  if (ts.isParenthesizedExpression(node)) return shapeOf(node.expression);
  if (ts.isParenthesizedTypeNode(node)) return shapeOf(node.type);
  const { text, operator } = node as { text?: string; operator?: ts.SyntaxKind };
  const shape: unknown[] = [ts.SyntaxKind[node.kind], text, operator && ts.SyntaxKind[operator]];
  ts.forEachChild(node, (child) => {
    if (child.kind !== ts.SyntaxKind.ExportKeyword) shape.push(shapeOf(child));
  });
  return shape;
}

/** The file that records this version. It throws unless the version is higher than all that are recorded. */
export function newRecord(version: number, recorded: string[]) {
  const last = Math.max(0, ...recorded.map((name) => Number.parseInt(name, 10) || 0));
  if (version <= last) throw new Error(`Version ${last} is already recorded. Raise FOLD_VERSION to ${last + 1} first.`);
  return `${version}.sha256`;
}
