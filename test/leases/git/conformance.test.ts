import { conformance } from "../conformance/suite.js";
import { bareRemote } from "./remote.js";

conformance("one git branch", { address: () => bareRemote().address, usesClientClock: true });
conformance("five git shards", { address: () => bareRemote().address, usesClientClock: true, settings: { shards: 5 } });
