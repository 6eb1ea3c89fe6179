import { readFileSync } from "node:fs";
import { type PromptName, readOverrides } from "../config/prompt-overrides.js";
import type { Briefing } from "./briefing.js";
import { FOCUS } from "./focus.js";
import { renderBriefing } from "./sections.js";

/** The whole prompt of one worker. `overridesDirectory` is absolute, and need not exist. */
export function renderPrompt(briefing: Briefing, overridesDirectory: string): string {
  const { role, epic, ticket } = briefing;
  const overrides = readOverrides(overridesDirectory);
  const instructions = (name: PromptName): string => {
    const builtIn = readFileSync(new URL(`../../prompts/${name}.md`, import.meta.url), "utf8").trim();
    return overrides.get(name)?.replace(/\{\{\s*default\s*\}\}/i, () => builtIn) ?? builtIn;
  };
  const parts = [`# Role: ${role} · Ticket: ${ticket?.id ?? "none"} · Epic: ${epic.id}`, instructions(role)];
  if (briefing.focus) parts.push(FOCUS[briefing.focus]);
  if (briefing.check) parts.push(`## The check: ${briefing.check.name}`, briefing.check.prompt);
  if (role !== "probe") {
    const reminder = `That is the end of the briefing. Do the ${role} step as set out at the top, and give your result.`;
    parts.push(instructions("common"), "# Briefing", renderBriefing(briefing), reminder);
  }
  return `${parts.join("\n\n")}\n`;
}
