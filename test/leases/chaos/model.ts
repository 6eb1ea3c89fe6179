import type { Lease } from "../../../src/leases/index.js";
import { type Answer, type Call, keyOf, type Request } from "./history.js";
import type { Model } from "./search.js";

/** What docs/leases.md promises of a store. */
export interface Terms {
  unitCap(unit: string): number;
  agentCap: number;
  /** How far a clock that decides may be from the recorder's. */
  skewMs: number;
  /**
   * True if the store reads one clock, while it has the lock. If not, the client decides by its own clock and its push
   * lands later, so a lease that was seen to have run out is over for good only once a grant has counted on that.
   */
  hasOwnClock: boolean;
  /** False for a claims branch, which has no tokens or generations, and forgets a lease once it is released. */
  hasKeys: boolean;
}

type Span = [earliest: number, latest: number];

interface Claim {
  key: string;
  agent: string;
  status: "held" | "released" | "forced";
  ends: Span;
  /** The lease as it was last seen. One that was granted unheard has none until somebody sees it. */
  seen?: Pick<Lease, "leaseId" | "token" | "generation">;
  /** The highest token that had been seen on the unit when it was granted, until its own is seen. */
  above?: number;
  /** It was renewed unheard, so its generation is only known to be higher. */
  isRenewed?: true;
}

interface Unit {
  highestToken: number;
  claims: Claim[];
}

type State = Record<string, Unit>;

/** One way that a call may find the store: which claims have run out is settled. */
interface View {
  state: State;
  unit: string;
  /** When the store read its clock. */
  now: Span;
  over: Claim[];
  holders: Claim[];
  /** The claim of the request's key, unless it has run out. */
  own?: Claim;
  /** How many leases the agent of an acquire has. */
  agentHas: number;
}

/** The contract, for a store that takes one call at a time. It shares no code with the stores that it judges. */
export function leaseModel(terms: Terms, calls: Call[]): Model<State> {
  const spanOf = (from: number, to: number): Span => [Math.floor(from) - terms.skewMs, to + terms.skewMs];

  function views(state: State, request: Request, now: Span): View[] {
    const { unit } = request;
    const key = "key" in request ? request.key : undefined;
    const here = state[unit].claims.filter((claim) => isHeld(claim) || claim.key === key);
    const isCapped = request.op === "acquire" && terms.agentCap < Infinity;
    const agents = isCapped ? claimsIn(state).filter((claim) => isHeld(claim) && claim.agent === request.agent) : [];
    let ways: Claim[][] = [[]];
    for (const claim of new Set([...here, ...agents])) {
      const [mayLast, mayEnd] = [now[0] < claim.ends[1], now[1] >= claim.ends[0]];
      ways = [...(mayLast ? ways : []), ...(mayEnd ? ways.map((over) => [...over, claim]) : [])];
    }
    return ways.map((over) => {
      const lasting = here.filter((claim) => !over.includes(claim));
      const own = lasting.find((claim) => claim.key === key);
      const agentHas = agents.filter((claim) => !over.includes(claim)).length;
      const left = terms.hasOwnClock ? without(state, over) : state;
      return { state: left, unit, now, over, holders: lasting.filter(isHeld), own, agentHas };
    });
  }

  const isFull = ({ holders, unit }: View) => holders.length >= terms.unitCap(unit);

  /** What the request does, if anything. */
  function effect(view: View, request: Request): { state: State; claim: Claim } | undefined {
    const { state, unit, own, now } = view;
    const put = (claim: Claim, into = state) => ({ state: withClaim(into, unit, claim), claim });
    const ends: Span = "ttlMs" in request ? [now[0] + request.ttlMs, now[1] + request.ttlMs] : now;
    if (request.op === "acquire") {
      if (own || isFull(view) || view.agentHas >= terms.agentCap) return undefined;
      const above = state[unit].highestToken;
      return put({ key: request.key, agent: request.agent, status: "held", ends, above }, without(state, view.over));
    }
    if (!own || !isHeld(own)) return undefined;
    if (request.op === "renew") return put({ ...own, ends, isRenewed: true });
    if (request.op === "force" && request.leaseId !== own.seen?.leaseId) return undefined;
    if (!terms.hasKeys) return { state: without(state, [own]), claim: own };
    return put({ ...own, status: request.op === "force" ? "forced" : "released" });
  }

  /** The state with what the lease tells of the claim, unless the two cannot be the same. */
  function seeing(state: State | undefined, claim: Claim | undefined, lease: Lease) {
    if (!state?.[lease.unit] || !claim || claim.key !== keyOf(lease) || claim.agent !== lease.agent) return undefined;
    const { leaseId, token, generation } = lease;
    const end = Date.parse(lease.expiresAt);
    const { seen, isRenewed, above = 0, ...rest } = claim;
    const isRival = (other: Claim) => other !== claim && other.seen?.token === token;
    const isSame = seen
      ? seen.leaseId === leaseId && seen.token === token
      : token > above && !state[lease.unit].claims.some(isRival);
    const last = seen?.generation ?? 1;
    if (!isWithin(end, claim.ends)) return undefined;
    if (terms.hasKeys && !(isSame && (isRenewed ? generation > last : generation === last))) return undefined;
    if (seen && !isRenewed) return state;
    return withClaim(state, lease.unit, { ...rest, ends: [end, end], seen: { leaseId, token, generation } });
  }

  function seeingAll({ state, holders }: View, leases: Lease[]) {
    const keys = (list: string[]) => list.sort().join();
    if (keys(leases.map(keyOf)) !== keys(holders.map(({ key }) => key))) return undefined;
    const claimOf = (lease: Lease) => holders.find(({ key }) => key === keyOf(lease));
    return leases.reduce((known: State | undefined, lease) => seeing(known, claimOf(lease), lease), state);
  }

  /** Where there are several reasons to refuse, the contract does not say which is given. */
  function mayRefuse(view: View, request: Request, reason: string) {
    const { own } = view;
    // A key whose lease has run out may have another by now, which is not the one named.
    if (request.op === "force" && own && own.seen?.leaseId !== request.leaseId) return reason === "no-such-lease";
    if (own && isHeld(own)) return false;
    if (request.op === "acquire") {
      return reason === "agent-cap" ? view.agentHas >= terms.agentCap : reason === "released" && own !== undefined;
    }
    return ["expired", "not-holder", "no-such-lease"].includes(reason) && !isRepeat(view, request);
  }

  const isRepeat = ({ own }: View, { op }: Request) =>
    op === "force" ? own?.status === "forced" : op === "release" && own !== undefined && !isHeld(own);

  function answering(view: View, request: Request, answer: Answer): State | undefined {
    const { state, own } = view;
    switch (answer.outcome) {
      case "granted":
      case "renewed": {
        if (!isWithin(Date.parse(answer.lease.expiresAt) - answer.remainingMs, view.now)) return undefined;
        const done = effect(view, request);
        return done
          ? seeing(done.state, done.claim, answer.lease)
          : seeing(state, own && isHeld(own) ? own : undefined, answer.lease);
      }
      case "released":
        return effect(view, request)?.state ?? (isRepeat(view, request) || !terms.hasKeys ? state : undefined);
      case "conflict":
        return isFull(view) && !(own && isHeld(own)) ? seeingAll(view, answer.holders) : undefined;
      case "seen":
        return seeingAll(view, answer.leases);
      default:
        return mayRefuse(view, request, "reason" in answer ? answer.reason : answer.outcome) ? state : undefined;
    }
  }

  const lastSeen = lastTimes(calls, ({ answer }) => leasesIn(answer).map(keyOf));
  const lastNamed = lastTimes(calls, ({ request }) => ("key" in request ? [request.key] : []));

  const looks = calls.filter(({ answer }) => answer?.outcome === "seen");

  /** Whether a send of the call can have done more than its answer says. Its client may have sent it many times. */
  function mayHaveDoneMore({ request, answer, sentAt, answeredAt }: Call) {
    if (request.op === "inspect" || answer?.outcome === "released") return false;
    if (request.op !== "acquire") return true;
    // The lease of an earlier send must have run out since, or have been seen and forced out.
    const mayHaveRunOut = answeredAt - sentAt + 2 * terms.skewMs + 1 >= request.ttlMs;
    return mayHaveRunOut || (answer?.outcome !== "granted" && (lastSeen.get(request.key) ?? 0) >= sentAt);
  }

  /**
   * The leases that an unheard grant may turn out to be: a wrong guess then fails at once, and not when the lease is
   * seen. Undefined stands for one that is seen only after a renewal.
   */
  function guessesAt(key: string, by: number) {
    if ((lastSeen.get(key) ?? 0) < by) return [];
    const later = calls.flatMap(({ answer, answeredAt }) => (answeredAt >= by ? leasesIn(answer) : []));
    const own = later.filter((lease) => keyOf(lease) === key);
    const asGranted = (id: string) => own.find(({ leaseId, generation }) => leaseId === id && generation === 1);
    return [...new Set(own.map(({ leaseId }) => (terms.hasKeys ? asGranted(leaseId) : undefined)))];
  }

  /** An unseen lease matters only to calls with its key and to its agent's cap, and must end before each later look. */
  function mayBeUnseen({ request, sentAt }: Call, by: number, open: Call[]) {
    if (request.op !== "acquire") return false;
    if (open.some(({ request: other }) => other.op !== "acquire" && "key" in other && other.key === request.key))
      return true;
    const isCapped = ({ request: other, answer }: Call) =>
      answer?.outcome === "denied" && other.op === "acquire" && other.agent === request.agent;
    const wouldSee = (look: Call) =>
      look.request.unit === request.unit &&
      look.sentAt > by &&
      look.answeredAt + 2 * terms.skewMs + 1 < sentAt + request.ttlMs;
    return open.some(isCapped) && !looks.some(wouldSee);
  }

  /** What `leaves` gives for each way. No lease is taken to have run out needlessly: a later call can still find it so. */
  function outcomes(ways: View[], leaves: (view: View) => State | undefined) {
    const fitting: { over: Claim[]; state: State }[] = [];
    for (const view of ways.toSorted((a, b) => a.over.length - b.over.length)) {
      const isNeedless = fitting.some(({ over }) => over.every((claim) => view.over.includes(claim)));
      const state = isNeedless ? undefined : leaves(view);
      if (state) fitting.push({ over: view.over, state });
    }
    return fitting.map(({ state }) => state);
  }

  return {
    start: Object.fromEntries(calls.map(({ request }) => [request.unit, { highestToken: 0, claims: [] }])),
    answered(state, { request, answer, sentAt, answeredAt }) {
      const ways = views(state, request, spanOf(sentAt, answeredAt));
      return outcomes(ways, (view) => answer && answering(view, request, answer));
    },
    unheard(state, call, by, open) {
      if (!mayHaveDoneMore(call)) return [];
      const { request, sentAt } = call;
      const guesses = request.op === "acquire" ? guessesAt(request.key, by) : [undefined];
      if (!guesses.includes(undefined) && mayBeUnseen(call, by, open)) guesses.push(undefined);
      const ways = guesses.length > 0 ? views(state, request, spanOf(sentAt, by)) : [];
      return guesses.flatMap((lease) =>
        outcomes(ways, (view) => {
          const done = effect(view, request);
          return lease ? seeing(done?.state, done?.claim, lease) : done?.state;
        }),
      );
    },
    onlyLooks: (call) => !["granted", "released"].includes(call.answer?.outcome ?? "") && !mayHaveDoneMore(call),
    forget(state, by) {
      const isPast = ({ key }: Claim) => Math.max(lastSeen.get(key) ?? 0, lastNamed.get(key) ?? 0) < by;
      return without(
        state,
        claimsIn(state).filter((claim) => !isHeld(claim) && isPast(claim)),
      );
    },
  };
}

function leasesIn(answer: Answer | undefined) {
  if (answer?.outcome === "seen") return answer.leases;
  if (answer?.outcome === "conflict") return answer.holders;
  return answer && "lease" in answer ? [answer.lease] : [];
}

/** For each key, the time of the last answer whose call has it. */
function lastTimes(calls: Call[], keysIn: (call: Call) => string[]) {
  const answered = calls.filter(({ answer }) => answer).sort((a, b) => a.answeredAt - b.answeredAt);
  return new Map(answered.flatMap((call) => keysIn(call).map((key) => [key, call.answeredAt])));
}

const isHeld = ({ status }: Claim) => status === "held";
const isWithin = (time: number, [earliest, latest]: Span) => earliest <= time && time <= latest;
const claimsIn = (state: State) => Object.values(state).flatMap(({ claims }) => claims);

function withClaim(state: State, name: string, claim: Claim): State {
  const unit = state[name];
  const claims = [...unit.claims.filter(({ key }) => key !== claim.key), claim].sort((a, b) =>
    a.key < b.key ? -1 : 1,
  );
  return { ...state, [name]: { highestToken: Math.max(unit.highestToken, claim.seen?.token ?? 0), claims } };
}

function without(state: State, gone: Claim[]): State {
  if (gone.length === 0) return state;
  const units = Object.entries(state).map(([name, unit]) => {
    const claims = unit.claims.filter((claim) => !gone.includes(claim));
    return [name, claims.length < unit.claims.length ? { ...unit, claims } : unit];
  });
  return Object.fromEntries(units);
}
