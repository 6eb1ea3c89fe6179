/// <reference types="node" preserve="true" />

export { DroverError } from "./errors.js";
export { type DriveOptions, type DriveResult, openProject, type Project } from "./project/index.js";
export type { LoggedEvent } from "./project/log.js";
export type { SignedOff } from "./project/signoff.js";
export type { EpicStatus } from "./project/status.js";
export type { Command } from "./project/steer.js";
