// Records the digest of the fold, once FOLD_VERSION has been raised. Run it with `npm run record-fold`.
import { readdirSync, writeFileSync } from "node:fs";
import { digestOf, foldSources, newRecord, RECORDS, versionIn } from "./digest.js";

const sources = foldSources();
const file = `${RECORDS}/${newRecord(versionIn(sources), readdirSync(RECORDS))}`;
writeFileSync(file, `${digestOf(sources)}\n`);
console.log(`Wrote ${file}. Commit it with the change to the fold.`);
