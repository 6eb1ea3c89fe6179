/// <reference types="node" preserve="true" />
export type { LoggedEvent } from "./driver/log.js";
export { type DriveOptions, type DriveResult, openProject, type Project } from "./driver/project.js";
export type { SignedOff } from "./driver/signoff.js";
export type { EpicStatus } from "./driver/status.js";
export type { Command } from "./epic/rules/commands.js";
export { DroverError } from "./errors.js";
