import type { TicketStory } from "../../commit-message.js";
import type { Ticket } from "../model/state.js";

/** What a commit says of a ticket as a whole. */
export function storyOf({ id, record, reports }: Ticket, summary = reports.implement ?? ""): TicketStory {
  return { id, title: record.title, labels: record.labels, why: record.description, summary };
}

/** What a commit says of one step. The ticket's description is told once, and a fix's reason is the findings. */
export function storyOfStep(ticket: Ticket, step: string, summary: string): TicketStory {
  const story = storyOf(ticket, summary);
  if (step === "implement") return story;
  const findings = ticket.rework?.findings.map((finding) => `- ${finding}`).join("\n");
  return { ...story, why: step !== "fix" ? "" : findings ? `The review found:\n${findings}` : "A check had failed." };
}
