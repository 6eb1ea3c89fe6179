import { kept } from "../manifest.js";
import type { Trail } from "./trail.js";

interface Element {
  name: string;
  text: string;
  children: Element[];
}

const POMS = /^(?!(.*\/)?src\/(test|it|main\/resources)\/)(.*\/)?pom\.xml$/;
const OPTION_FILES = /(^|\/)\.mvn\/(maven|jvm)\.config$/;
/** The properties that skip tests, choose among them or forgive them. */
const PROPERTY =
  /^(skip(Tests|ITs|Exec)|maven\.test\..*|(it\.)?test|testFailureIgnore|(excludedG|g)roups|jvm|(surefire|failsafe)\.(skip|(in|ex)clude|suiteXml|rerun).*)$/;
/** The same in the settings of a plugin, by the plugin's name. */
const SETTINGS: [plugin: RegExp, names: RegExp][] = [
  [
    /surefire-plugin|failsafe|scalatest/,
    /^(skip(Tests|ITs|Exec)?|test(FailureIgnore|ClassesDirectory)?|(in|ex)clude.*|groups|suiteXmlFiles|rerun.*|jvm|phase|goals)$/,
  ],
  [/compiler/, /^(skip|test(In|Ex)cludes|phase)$/],
];
/** The options that change which modules and profiles are built, forgive a failure, or build nothing. */
const OPTION =
  /^(-(P.*|pl|rf|fn|f|N|g?s|v|h)|--(activate-profiles|projects|resume-from|fail-never|file|non-recursive|(global-)?settings|version|help))(=|$)/;
const XML = /<!--[\s\S]*?(?:-->|$)|<!\[CDATA\[([\s\S]*?)(?:\]\]>|$)|<(\/?)([\w.:-]+)((?:\s[^<>]*)?\/?)>|([^<]+)/g;
const MAX_DEPTH = 50;

/** Protects what decides, in any pom.xml and in `.mvn`, which tests Maven runs and whether they count. */
export async function followMaven(trail: Trail): Promise<void> {
  const [poms, optionFiles] = [trail.changed(POMS), trail.changed(OPTION_FILES)];
  if (poms.length + optionFiles.length === 0 || !trail.isNew("maven")) return;
  // A setting may take its value from a property of the project's own, which another file sets.
  const used = new Set<string>();
  const isSwitch = (name: string): boolean => PROPERTY.test(name) || used.has(name);
  const projects: Element[] = [];
  for (const path of await trail.inBase(POMS)) projects.push(projectIn(await trail.read(path)));
  for (let known = -1; known < used.size; ) {
    known = used.size;
    const settings = projects.flatMap((project) => settingsUnder(project, isSwitch)).join();
    for (const [, name = ""] of settings.matchAll(/\$\{([^}]+)\}/g)) used.add(name);
  }

  const what = `which tests ${trail.caller} runs through Maven`;
  for (const path of optionFiles) trail.protect(path, what, (text) => optionsIn(text, isSwitch).join("\n"));
  for (const path of poms) {
    trail.protect(path, what, (text, old) => {
      const [now, before] = [projectIn(text), projectIn(old)];
      // A module that is packaged as `pom` compiles no tests.
      const isHollow = old !== "" && childOf(now, "packaging")?.text === "pom";
      const modules = kept(modulesOf(now), modulesOf(before));
      return JSON.stringify([settingsUnder(now, isSwitch).sort(), modules, isHollow]);
    });
  }
}

function projectIn(xml: string): Element {
  const top: Element = { name: "", text: "", children: [] };
  const open = [top];
  for (const [, data, closes, name, rest = "", text] of xml.matchAll(XML)) {
    const parent = open.at(-1) ?? top;
    if (!name) parent.text += (data ?? text ?? "").trim();
    else if (closes) open.length = Math.max(1, open.length - 1);
    else {
      const element = { name, text: "", children: [] };
      parent.children.push(element);
      if (!rest.endsWith("/") && open.length < MAX_DEPTH) open.push(element);
    }
  }
  return childOf(top, "project") ?? top;
}

function childOf({ children }: Element, wanted: string): Element | undefined {
  return children.find(({ name }) => name === wanted);
}

function modulesOf(project: Element): string[] {
  const profiles = childOf(project, "profiles")?.children ?? [];
  return [project, ...profiles].flatMap((one) =>
    (childOf(one, "modules")?.children ?? []).map(({ text }) => `${childOf(one, "id")?.text} ${text}`),
  );
}

function flat({ name, text, children }: Element): string {
  return `${name}(${text}${children.map(flat).join()})`;
}

/** Each setting that matters, with the plugin, execution and profile that it is in. `names` are those of that plugin. */
function settingsUnder(parent: Element, isSwitch: (name: string) => boolean, names?: RegExp): string[] {
  return parent.children.flatMap((element) => {
    const { name, text } = element;
    const isProperty = parent.name === "properties" && isSwitch(name);
    if (isProperty || names?.test(name) || name === "testSourceDirectory")
      return text === "false" ? [] : [flat(element)];
    if (name === "dependencies") return [];
    const plugin = childOf(element, "artifactId")?.text ?? "";
    const inner = name === "plugin" ? SETTINGS.find(([pattern]) => pattern.test(plugin))?.[1] : names;
    const labels = ["id", "activation"].flatMap((key) => childOf(element, key) ?? []).map(flat);
    return settingsUnder(element, isSwitch, inner).map((setting) => `${name}[${plugin}${labels}] ${setting}`);
  });
}

function optionsIn(text: string, isSwitch: (name: string) => boolean): string[] {
  const joined = text.replace(/^\s*#.*|["']/gm, "").replace(/(^|\s)(?:-D|--define=?)\s*/g, "$1-D");
  return joined
    .trim()
    .split(/\s+(?=-)/)
    .filter((option) => {
      const [, property] = /^-D([^=\s]+)/.exec(option) ?? [];
      return property ? isSwitch(property) : OPTION.test(option.replace(/\s+/g, "="));
    });
}
