import { PLAIN } from "../../plain-names.js";
import { short } from "../model/names.js";
import type { Concern, Epic } from "../model/state.js";

/**
 * What a person should know before they merge, the gravest kind first. Each gives plain text, one item a flag. The
 * summary escapes it and fits it in.
 */
const FLAGS: ((epic: Epic) => string[])[] = [concerns, ignoredWork, alreadyDone, flakes];

/** The flags of each kind. */
export function flagsOf(epic: Epic): string[][] {
  return FLAGS.map((flag) => flag(epic));
}

function concerns(epic: Epic): string[] {
  const of = (id: string, raised: Concern[]): string[] =>
    raised.map(({ step, text }) => `${id}, a concern from ${PLAIN.step[step]}: ${text}`);
  return [
    ...of(epic.id, epic.concerns),
    ...[...epic.tickets.values()].flatMap(({ id, concerns, offers }) =>
      of(id, [...concerns, ...offers.flatMap((offer) => (offer.merged ? offer.concerns : []))]),
    ),
  ];
}

function ignoredWork(epic: Epic): string[] {
  return [...epic.tickets.values()]
    .filter(({ ignored }) => ignored.length > 0)
    .map(({ id, ignored }) => `${id} wrote files that an ignore rule kept out of git: ${ignored.join(", ")}`);
}

function alreadyDone(epic: Epic): string[] {
  return [...epic.tickets.values()]
    .filter(({ alreadyDone }) => alreadyDone === "confirmed")
    .map(({ id, reports }) => `${id} was already done, as a reviewer confirmed. ${reports.implement ?? ""}`);
}

function flakes(epic: Epic): string[] {
  return epic.flakes.map(
    ({ ticket, sha }) => `${ticket ?? epic.id} had a flake: verify failed and then passed on ${short(sha)}`,
  );
}
