import type { TrackedTicket, Tracker } from "../contract.js";

/** Where an issue stands in the team's workflow. GitHub knows only `waiting`, `done` and `cancelled`. */
export type Stage = "waiting" | "started" | "review" | "done" | "cancelled";

export interface Comment {
  id: string;
  author: string;
  /** Whether the author may steer the epic. Text from anyone else is never given to an agent. */
  trusted: boolean;
  /** Whether these credentials may edit it. */
  editable: boolean;
  body: string;
  createdAt: string;
  updatedAt: string;
}

export interface Issue extends Omit<TrackedTicket, "files" | "state"> {
  /** The service's own id. */
  node: string;
  /** The team or repository whose labels and states it uses. */
  home: string;
  stage: Stage;
  /** The stages that its workflow has a state for. */
  stages: Stage[];
  /** Whether whoever last wrote the description, and any title since, may steer the epic. */
  trusted: boolean;
  /** Set where anyone may put an issue in an epic, and nobody who may steer the epic stands behind this one. */
  isUninvited?: boolean;
  /** Oldest first. */
  comments: Comment[];
}

export interface Family {
  epic: Issue;
  /** With the tickets that Drover made. `blockedBy` leaves out what is both outside the epic and closed. */
  children: Issue[];
  /** The service can be set to close every ticket when the epic is closed. */
  closesTogether?: boolean;
}

/** A comment of Drover's. One key stands for one comment on an issue. */
export interface Note {
  key: string;
  body: string;
  /** What people read in place of `body`. The stamp is still that of `body`, so a new wording posts nothing again. */
  shown?: string;
  /** The one person whom it may ping. */
  mention?: string;
}

export interface NewTicket {
  key: string;
  title: string;
  description: string;
}

/** What each service's adapter supplies. Every write is safe to repeat. */
export interface IssueService {
  /** The ids of the open epics in scope, or of those with a label. */
  epics(label?: string): Promise<string[]>;
  /** The epic as it is now. After the first look, only what changed is fetched: if nothing did, one request. */
  look(epic: string): Promise<Family>;
  /** Missing labels are created. Labels that are not named are left alone. */
  label(issue: Issue, change: { add: string[]; remove: string[] }): Promise<void>;
  /** Whether whoever last put the label on may steer the epic. False if the service cannot say. */
  isLabelTrusted(issue: Issue, label: string): Promise<boolean>;
  /** To the workflow's first state for one of the issue's `stages`. */
  move(issue: Issue, stage: Stage): Promise<void>;
  block(ticket: Issue, blocker: Issue): Promise<void>;
  /** `text` ends in the stamp of `key`, by which a repeat is known. */
  addComment(issue: Issue, key: string, text: string): Promise<void>;
  editComment(issue: Issue, comment: Comment, text: string): Promise<void>;
  addChild(epic: Issue, ticket: NewTicket): Promise<void>;
  /** Reads the description just before it writes, since no service has a compare-and-swap. */
  editDescription(issue: Issue, edit: (description: string) => string): Promise<void>;
  /** The text that pings a person. */
  mention(person: string): Promise<string>;
}

/** A tracker that Drover also writes to. Every write is safe to repeat, and its text is made inert. */
export interface HostedTracker
  extends Tracker,
    Pick<IssueService, "look" | "label" | "isLabelTrusted" | "move" | "block"> {
  epics(label?: string): Promise<string[]>;
  /** Adds the comment, or brings it up to date in place. */
  post(issue: Issue, note: Note): Promise<void>;
  createTicket(epic: Issue, ticket: NewTicket): Promise<void>;
  /** Replaces the canon's section, and nothing else in the description. */
  writeCanon(epic: Issue, markdown: string): Promise<void>;
}
