import type { VNode } from "preact";
import { usePaged } from "./lists.js";
import { Figures, Problem, Section, Time } from "./parts.js";
import { useLeases } from "./source.js";
import { counted } from "./words.js";

export function Leases(): VNode {
  const { value, error } = useLeases();
  const [leases, more] = usePaged("leases", value && "leases" in value ? value.leases : []);
  if (!value || "unavailable" in value) {
    return (
      <Section title="Leases">
        <Problem text={error} />
        <p class="panel empty">{value?.unavailable ?? "Reading the store…"}</p>
      </Section>
    );
  }
  return (
    <>
      <Section title="Leases" hint="Who owns what now.">
        <Problem text={error} />
        {leases.length === 0 ? (
          <p class="panel empty">Nobody holds a lease.</p>
        ) : (
          <div class="panel table">
            <table>
              <thead>
                <tr>
                  <th>Unit</th>
                  <th>Holder</th>
                  <th class="wide number">Fencing token</th>
                  <th class="wide number">Since</th>
                  <th class="number">Expires</th>
                </tr>
              </thead>
              <tbody>
                {leases.map(({ unit, agent, token, acquiredAt, expiresAt }) => (
                  <tr key={`${unit} ${token}`}>
                    <td>
                      <code>{unit}</code>
                    </td>
                    <td>{agent}</td>
                    <td class="wide number">{token}</td>
                    <td class="wide number">
                      <Time at={acquiredAt} />
                    </td>
                    <td class="number">
                      <Time at={expiresAt} />
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        )}
        {more}
      </Section>
      <Section title="Contention" hint={`Over the last day. ${value.advice}`}>
        <Figures
          figures={[
            ["Attempts", value.attempts.toLocaleString("en")],
            ["Conflicts", value.conflicts.toLocaleString("en")],
            ["Retries per operation", value.retriesPerOperation.toFixed(2)],
            ["Stale leases", value.stale.toLocaleString("en")],
          ]}
        />
        {value.contended.length > 0 && (
          <ol class="panel rows" aria-label="The most contended units">
            {value.contended.map(({ unit, conflicts }) => (
              <li key={unit} class="toolbar">
                <code>{unit}</code> {counted(conflicts, "conflict")}
              </li>
            ))}
          </ol>
        )}
      </Section>
    </>
  );
}
