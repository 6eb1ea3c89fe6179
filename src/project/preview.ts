import type { Role, Tier } from "../agents/roles.js";
import { settingFor } from "../driver/run/run.js";
import { type Epic, isOver } from "../epic/model/state.js";
import { AGENT_STEPS } from "../epic/model/steps.js";
import { isActive } from "../epic/rules/epic-state.js";
import { type Action, candidates, needsPreflight } from "../epic/rules/select.js";
import { castingOf } from "../epic/rules/tiers.js";
import { whoseTurn } from "../epic/rules/turns.js";
import { epicsIn, openEach } from "../journal/journal.js";
import type { Context } from "./context.js";
import { readEpic } from "./status.js";

interface Preview {
  epic: Epic;
  /** Those that are eligible, most urgent first. */
  actions: (Action & { role?: Role; tier?: Tier })[];
}

/** What `drive` would do next, in each epic that it would serve. It takes no lease, and writes nothing to the remote. */
export async function preview(context: Context, id?: string): Promise<Preview[]> {
  const { ports, policy } = context;
  const tips = await ports.remote.tips();
  const {
    opened: epics,
    faults,
    foreign,
  } = await openEach(id ? [id] : epicsIn(tips), (name) => readEpic(context, name, tips));
  const [fault] = [...faults.values(), ...(id ? foreign.values() : [])];
  if (fault && !epics.some(isActive)) throw fault;
  const turns = whoseTurn(epics.filter(isActive), id, policy.maxEpics);
  const shown = turns.length > 0 ? turns : epics.filter((epic) => !isOver(epic)).slice(-1);
  return shown.map((epic) => previewOf(settingFor(context, epic), epic));
}

function previewOf({ ports, policy }: Context, epic: Epic): Preview {
  const seat = { run: "", host: ports.host.name, leased: new Map() };
  const hopeful = { ...epic, capacity: null, environment: null };
  const eligible = candidates(hopeful, policy, seat);
  const afterAssessment =
    eligible[0]?.step === "assess" ? candidates({ ...hopeful, mode: "sprint" }, policy, seat) : [];
  const preflight: Action[] =
    eligible.length > 0 && needsPreflight(epic, seat.host) ? [{ ticket: null, step: "preflight" }] : [];
  const actions = [...preflight, ...eligible, ...afterAssessment];
  return {
    epic,
    actions: actions.map((action) => ({
      ...action,
      ...(AGENT_STEPS[action.step] && castingOf(epic, policy, action.ticket, action.step)),
    })),
  };
}
