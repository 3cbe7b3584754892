// Plans as diffs, with the verdict of each policy in force.

import { useFetch } from "../api/client";
import type { ListedPlan } from "../api/types";
import { type Route, to, updateRoute, useDefaultInUrl } from "../route";
import { List } from "../ui/list";
import { Age, Chip, Empty, Link, LoadingOrError, PageHeader, Pane, Status } from "../ui/parts";
import { formatNumber } from "../words";
import { PlanDetails } from "./plan/details";

export function canBeApplied({ status }: ListedPlan): boolean {
  return ["pending", "partial", "partly-stale"].includes(status ?? "");
}

export function originOf({ kind, form, author }: ListedPlan): string {
  if (kind === "stored") return `stored by ${author}`;
  return !form || form === "pravo plan" ? "plan file" : form;
}

export function Plans({ route }: { route: Route }) {
  const fetched = useFetch("plans");
  const plans = fetched.data;
  useDefaultInUrl("plan", plans?.[0]?.key);
  if (!plans) return <LoadingOrError fetched={fetched} />;
  const open = route.plan ? plans.find(({ key }) => key === route.plan) : plans[0];
  const stored = plans.filter(({ kind }) => kind === "stored").length;
  return (
    <>
      <PageHeader
        title="Plans"
        lead="What each plan would change, and what the policies in force make of it now."
        counts={[
          ["Pending", plans.filter(canBeApplied).length],
          ["Files", plans.length - stored],
          ["Stored", stored],
        ]}
      />
      {plans.length === 0 ? (
        <Empty title="No plan yet">
          Make one with <code>pravo plan --out FILE</code> or <code>pravo plan --store</code>.
        </Empty>
      ) : (
        <div class="split">
          <aside>
            <List
              label="Plans"
              items={plans}
              rowHeight={62}
              keyOf={({ key }) => key}
              selected={open?.key}
              onSelect={(plan) => updateRoute({ plan, q: undefined })}
            >
              {(plan) => (
                <>
                  <div class="meta">
                    <code class="title grow">{plan.name}</code>
                    <PlanStatus plan={plan} />
                  </div>
                  <div class="meta">
                    <span class="grow">
                      {originOf(plan)}
                      {plan.created && [", ", <Age key="age" time={plan.created} />]}
                    </span>
                    <Totals plan={plan} />
                  </div>
                </>
              )}
            </List>
          </aside>
          {open ? (
            <OpenPlan key={open.key} plan={open} />
          ) : (
            <Empty title="No such plan">It may have been collected, moved or deleted.</Empty>
          )}
        </div>
      )}
    </>
  );
}

function PlanStatus({ plan: { status, error } }: { plan: ListedPlan }) {
  if (error) return <Chip tone="bad">unreadable</Chip>;
  return status ? <Status word={status} /> : null;
}

function Totals({ plan: { summary } }: { plan: ListedPlan }) {
  if (!summary) return null;
  const part = (sign: string, number: number, tone: string) => (
    <span class={number > 0 ? tone : ""}>{sign + formatNumber(number)}</span>
  );
  return (
    <code class="totals">
      {part("+", summary.add, "good")} {part("~", summary.change, "warn")}{" "}
      {part("−", summary.destroy, "bad")}
    </code>
  );
}

function OpenPlan({ plan }: { plan: ListedPlan }) {
  const fetched = useFetch("plan", { key: plan.key });
  return (
    <Pane>
      <header>
        <h2>
          <code>{plan.name}</code>
        </h2>
        <div class="meta">
          <PlanStatus plan={plan} />
          <span>{originOf(plan)}</span>
          {!plan.error && <Link to={to.picture(plan.key)}>How far it reaches</Link>}
          {fetched.data?.reason && <q>{fetched.data.reason}</q>}
        </div>
      </header>
      {fetched.data ? (
        <PlanDetails plan={plan} detail={fetched.data} />
      ) : (
        <LoadingOrError fetched={fetched} />
      )}
    </Pane>
  );
}
