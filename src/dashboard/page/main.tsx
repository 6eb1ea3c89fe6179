import { render, type VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Report } from "../../project/watch/contract.js";
import { Cost } from "./cost.js";
import { Leases } from "./leases.js";
import { Masthead } from "./masthead.js";
import { Overview } from "./overview.js";
import { Register } from "./register.js";
import { type Route, useRoute } from "./route.js";
import { useReport } from "./source.js";
import { StoryView } from "./story.js";
import { Tickets } from "./tickets.js";
import { Timeline } from "./timeline.js";
import { Waits } from "./waits.js";

function Page(): VNode {
  const { value: report, error } = useReport();
  const route = useRoute();
  const waits = report.waitsElsewhere.reduce((sum, [, count]) => sum + count, report.cards.length);
  const title = `${waits > 0 ? `(${waits}) ` : ""}${report.epic}${error ? " · out of date" : ""} · Drover`;
  useLayoutEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <>
      {error && (
        <p class="stale" role="alert">
          This page is out of date. {error}
        </p>
      )}
      <Masthead report={report} route={route} />
      <main tabIndex={-1}>
        <div>
          {report.warnings.map((warning) => (
            <p key={warning} class="problem" data-phase="waiting">
              {warning}
            </p>
          ))}
        </div>
        {route.view === "overview" && <Waits report={report} />}
        <View report={report} route={route} />
      </main>
    </>
  );
}

function View({ report, route }: { report: Report; route: Route }): VNode {
  switch (route.view) {
    case "overview":
      return <Overview report={report} />;
    case "tickets":
      return <Tickets report={report} />;
    case "story":
      return <StoryView key={route.ticket ?? ""} report={report} id={route.ticket} />;
    case "lanes":
      return <Timeline report={report} />;
    case "register":
      return <Register report={report} decision={route.decision} />;
    case "cost":
      return <Cost report={report} />;
    case "leases":
      return <Leases />;
  }
}

render(<Page />, document.body.appendChild(document.createElement("div")));
