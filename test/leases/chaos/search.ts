import type { Call } from "./history.js";

/** A store as if it took one call at a time. */
export interface Model<State> {
  start: State;
  /** The states that a call can leave if it gets the answer that it got. None if it cannot get that answer here. */
  answered(state: State, call: Call): State[];
  /** The states that a send can leave if nobody hears its answer. It takes effect by `by`, while these calls are open. */
  unheard(state: State, call: Call, by: number, open: Call[]): State[];
  /** Whether no send of the call can have changed anything. */
  onlyLooks(call: Call): boolean;
  /** The state without what no call answered from `by` on can tell, so that more orders lead to the same one. */
  forget(state: State, by: number): State;
}

/** Each call before `next`, in the order of their answers, has its place. So have those in `early`. */
interface Point<State> {
  state: State;
  next: number;
  early: number[];
}

const MOST_POINTS = 100_000;

/**
 * Looks for one order of the calls that the model accepts, in which each takes effect between its send and its answer:
 * the search of Wing and Gong, with Lowe's memory of the points already tried. Clients send a request again when its
 * reply is lost, so any call may also take effect unheard, any number of times, until it is answered.
 *
 * If there is no such order, it returns the first answer that none can reach, and the state before it.
 */
export function unexplained<State>(calls: Call[], model: Model<State>) {
  const answered = calls.filter(({ answer }) => answer).sort((a, b) => a.answeredAt - b.answeredAt);
  const unanswered = calls.filter(({ answer }) => !answer);
  const overlaps = new Map<number, number[]>();

  function openAt(next: number) {
    const by = answered[next].answeredAt;
    const open = overlaps.get(next) ?? [...answered.keys()].filter((at) => at >= next && answered[at].sentAt < by);
    overlaps.set(next, open);
    return open;
  }

  function placing(index: number, { next, early }: Point<State>, state: State): Point<State> {
    const placed = [...early, index].sort((a, b) => a - b);
    for (; placed[0] === next; next++) placed.shift();
    return { state, next, early: placed };
  }

  function* after(point: Point<State>): Generator<Point<State>> {
    const { state, next, early } = point;
    const open = openAt(next).filter((index) => !early.includes(index));
    const results = open.map((index) => ({ index, states: model.answered(state, answered[index]) }));
    // A look that fits here, and tells nothing new, can do no better later.
    const look = results.find(({ index, states }) => model.onlyLooks(answered[index]) && states.includes(state));
    if (look) return yield placing(look.index, point, state);
    for (const { index, states } of results) for (const each of states) yield placing(index, point, each);
    const by = answered[next].answeredAt;
    const waiting = open.map((index) => answered[index]);
    for (const call of [...waiting, ...unanswered.filter(({ sentAt }) => sentAt < by)]) {
      for (const each of model.unheard(state, call, by, waiting)) yield { ...point, state: each };
    }
  }

  const tried = new Set<string>();
  let furthest: Point<State> = { state: model.start, next: 0, early: [] };
  const path: Iterator<Point<State>>[] = [[furthest].values()];
  while (path.length > 0) {
    const { done, value: point } = path[path.length - 1].next();
    if (done) {
      path.pop();
      continue;
    }
    if (point.next === answered.length) return undefined;
    point.state = model.forget(point.state, answered[point.next].answeredAt);
    const name = JSON.stringify(point);
    if (tried.has(name)) continue;
    if (point.next > furthest.next) furthest = point;
    if (tried.add(name).size > MOST_POINTS) break;
    path.push(after(point));
  }
  return { call: answered[furthest.next], state: furthest.state, gaveUp: path.length > 0 };
}
