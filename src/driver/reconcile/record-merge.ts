import { isOver } from "../../epic/model/state.js";
import type { Journal } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import type { Setting } from "../run/run.js";
import { mirror } from "./announce.js";
import { baseNews } from "./tracker-and-forge.js";

/**
 * Of what people did, it records only the merge of an epic. Anything else would start new work, so it is left to a
 * driver.
 */
export async function recordMerge(setting: Setting, journal: Journal, tips: Tips): Promise<void> {
  const { head } = journal.epic;
  const news = await baseNews(setting, journal.epic, tips);
  const merged = news.some(({ type }) => type === "epic-merged") ? news : [];
  const by = { kind: "observer", name: setting.ports.host.name } as const;
  await journal.append(by, (epic) => (isOver(epic) || epic.head !== head ? [] : merged));
  await mirror(setting.ports, journal.epic);
  journal.remember();
}
