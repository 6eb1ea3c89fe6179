import type { Event, EventOf } from "../../src/epic/model/events.js";
import type { AgentRun } from "./agents.js";
import { type Commit, contains, type Tree, treeId } from "./git.js";
import type { Ledger } from "./ledger.js";
import type { Worker } from "./workers.js";
import type { World } from "./world.js";

/** A review ahead has a dispatch of its own, named after that of its ticket's `merge` step. */
export function mergeDispatchOf(dispatch: string): string | undefined {
  return /^(.+)-review-\d+$/.exec(dispatch)?.[1];
}

/** The referee's part for the merge queue's promises. */
export class QueueReferee {
  private readonly reviews = new Map<string, { run: AgentRun; judged: Set<string> }>();
  private readonly verdicts = new Map<string, EventOf<"verdict">>();
  /** How often each tree has failed `verify`. */
  private readonly failures = new Map<string, number>();

  constructor(private readonly world: World) {}

  failed(tree: Tree): void {
    this.failures.set(treeId(tree), (this.failures.get(treeId(tree)) ?? 0) + 1);
  }

  /** A worker of a `merge` step. */
  spawned({ parent, posting, run, command }: Worker, others: Worker[]): void {
    const { config, reached, referee } = this.world;
    if (run) {
      this.must(config.coherence === "ahead", `${run.name} runs ahead, which nobody asked for.`);
      this.must(!this.reviews.has(posting.dispatch), `One dispatch of ${run.name} ran two agents.`);
      this.reviews.set(posting.dispatch, { run, judged: new Set(referee.ledger(posting.epic).judged) });
      if (!posting.dispatch.endsWith("-1")) reached.add("review made again");
    }
    if (command !== "verify") return;
    const beside = others.filter(
      (other) =>
        other.parent === parent &&
        other.posting.epic === posting.epic &&
        other.command === "verify" &&
        referee.dispatches.get(other.posting.dispatch)?.step === "merge",
    );
    this.must(
      beside.length < (config.verifySlots ?? config.lanes),
      "More candidates are verified than there are slots.",
    );
    if (beside.length > 0) reached.add("candidates side by side");
  }

  /** `tip` is where the epic branch is, with this entry. */
  landed(ledger: Ledger, events: Event[], tip: Commit | undefined): void {
    for (const event of events) {
      if (event.type === "verdict") this.verdicts.set(event.sha, event);
      if (event.type === "merged" && !event.found && !events.some(({ type }) => type === "fork-merged"))
        this.merged(ledger, event, events);
      if (event.type === "committed" && event.by === "sync") {
        const base = this.world.git.get(event.base);
        const hasLanded = [...ledger.tips, tip, this.world.tip("main")].some((old) => old && contains(old, base));
        this.must(hasLanded, `${event.ticket} took in a merge that has not landed.`);
      }
      if (event.type === "step-ended" && event.step === "merge" && event.text.startsWith("verify failed"))
        this.blamed(ledger, event.ticket as string);
    }
  }

  /** A ticket pays only for a tree of its own work on a landed head, which has failed twice. */
  private blamed(ledger: Ledger, id: string): void {
    const { git, remote, reached } = this.world;
    const head = remote.tip(`ticket/${ledger.id}/${id}`);
    // A person may have deleted or moved the branch meanwhile.
    if (!head || head.by === "person" || head.message.includes("person's push")) return;
    const own = head.message.startsWith("Merge epic/") ? head.parents[0] : head;
    const isRed = (tip: Commit) => (this.failures.get(treeId(git.merge(own, tip).tree)) ?? 0) >= 2;
    this.must(ledger.tips.some(isRed), `${id} was blamed for a failure that was not its own.`);
    reached.add("blame in the queue");
  }

  private merged(ledger: Ledger, { ticket, sha }: EventOf<"merged">, events: Event[]): void {
    const { git, referee, config, reached } = this.world;
    const step = events.find((event) => event.type === "step-ended" && event.step === "coherence");
    if (config.coherence !== "ahead" || ledger.isTask) return;
    const review = step?.type === "step-ended" ? this.reviews.get(step.dispatch) : undefined;
    const hasVerdict = events.some((event) => event.type === "verdict" && event.sha === sha);
    this.must(review && hasVerdict, `${ticket} landed without its review ahead.`);
    if (!review) return;

    const { run, judged } = review;
    const stale = `${ticket} landed with a stale verdict`;
    const [seen, landed] = [git.get(run.briefing.diff?.to as string), git.get(sha)];
    const [seenUnder, landedUnder] = [seen, landed].map((merge) => referee.merges(ledger.id, merge));
    const names = (merges: Commit[]) => merges.map((merge) => this.workIn(merge).sha).join();
    this.must(names(seenUnder) === names(landedUnder), `${stale}: other merges came before it.`);
    for (const [index, merge] of landedUnder.slice(0, -1).entries()) {
      const { verdict, flags, decisions } = this.verdicts.get(merge.sha) ?? { flags: [], decisions: [] };
      const isUnseen = run.briefing.unjudged?.some((one) => one.sha === seenUnder[index]?.sha);
      const bears =
        flags.length > 0 ||
        verdict === "MATERIAL_DRIFT" ||
        verdict === "LEGITIMATE_DIVERGENCE" ||
        decisions.some(({ affects }) => affects.length === 0 || affects.includes(ticket as string));
      this.must(isUnseen || judged.has(merge.sha), `${stale}: it was not told that a verdict was missing.`);
      this.must(!isUnseen || !bears, `${stale}: it did not see the verdict on ${merge.ticket}.`);
      if (isUnseen) reached.add("verdict ahead stands");
    }
  }

  /** The ticket's own commit in a merge, under any merges of the epic branch into it. */
  private workIn(merge: Commit): Commit {
    if (merge.by === "person") return merge;
    let work = merge.parents[1];
    while (work.message.startsWith("Merge epic/")) work = work.parents[0];
    return work;
  }

  private must(holds: unknown, otherwise: string): void {
    if (!holds) this.world.fail(otherwise);
  }
}
