import type { Feedback, PullRequest } from "../../forges/contract.js";
import type { Subject, Ticket } from "../model/state.js";

/** What people with write access ask for, and no agent has been given yet. */
export function newFeedback(subject: Subject, pullRequest: PullRequest): Feedback[] {
  return pullRequest.feedback.filter(({ id, trusted }) => trusted && !subject.feedbackTaken.includes(id));
}

export function quoted(feedback: Feedback[]): string[] {
  return feedback.map(({ author, text }) => `${author}: ${text}`);
}

/** Why the pull request waits on a person, if it does. */
export function whyUnapproved(ticket: Ticket, pullRequest: PullRequest, required: boolean): string | undefined {
  const objectors = new Set(pullRequest.feedback.filter(({ trusted }) => trusted).map(({ author }) => author));
  if (objectors.size > 0) {
    return `The feedback from ${[...objectors].join(", ")} was addressed. Resolve it, or say more: ${pullRequest.url}`;
  }
  const approved = pullRequest.approvals.some(({ trusted, sha }) => trusted && sha === ticket.head);
  return required && !approved ? `It needs an approval: ${pullRequest.url}` : undefined;
}
