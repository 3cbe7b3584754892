// Plans as diffs, with the verdict of each policy in force.

import { useMemo } from "preact/hooks";
import { useAnswer } from "../api/client";
import type { ListedPlan, PlanDetail } from "../api/types";
import { adjust, type Route, to } from "../route";
import { Changes } from "../ui/changes";
import { Edit } from "../ui/edit";
import { List } from "../ui/list";
import {
  Age,
  Cells,
  Chip,
  Disclosure,
  Empty,
  Head,
  Link,
  Notice,
  Pane,
  Pending,
  Section,
  Status,
} from "../ui/parts";
import { Values } from "../ui/values";
import { gist, StandingChip } from "../ui/verdict";
import { count, figure, shortDigest } from "../words";

const OPEN_DIFFS = 10;

export function canBeApplied({ status }: ListedPlan): boolean {
  return ["pending", "partial", "partly-stale"].includes(status ?? "");
}

export function originOf({ kind, form, author }: ListedPlan): string {
  if (kind === "stored") return `stored by ${author}`;
  return !form || form === "pravo plan" ? "plan file" : form;
}

export function Plans({ route }: { route: Route }) {
  const asked = useAnswer("plans");
  const plans = asked.data;
  if (!plans) return <Pending asked={asked} />;
  const open = route.plan ? plans.find(({ key }) => key === route.plan) : plans[0];
  const stored = plans.filter(({ kind }) => kind === "stored").length;
  return (
    <>
      <Head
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
              onSelect={(plan) => adjust({ plan })}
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
    <span class={number > 0 ? tone : ""}>{sign + figure(number)}</span>
  );
  return (
    <code class="totals">
      {part("+", summary.add, "good")} {part("~", summary.change, "warn")}{" "}
      {part("−", summary.destroy, "bad")}
    </code>
  );
}

function OpenPlan({ plan }: { plan: ListedPlan }) {
  const asked = useAnswer("plan", { key: plan.key });
  return (
    <Pane>
      <header>
        <h2>
          <code>{plan.name}</code>
        </h2>
        <div class="meta">
          <PlanStatus plan={plan} />
          <span>{originOf(plan)}</span>
          {asked.data?.reason && <q>{asked.data.reason}</q>}
        </div>
      </header>
      {asked.data ? <Content plan={plan} detail={asked.data} /> : <Pending asked={asked} />}
    </Pane>
  );
}

function Content({ plan, detail }: { plan: ListedPlan; detail: PlanDetail }) {
  const { verdicts, saved } = detail;
  const findings = useMemo(
    () => verdicts.flatMap(({ policy, findings }) => findings.map((it) => ({ ...it, policy }))),
    [verdicts],
  );
  const isJudged =
    verdicts.length > 0 &&
    detail.unjudged.length === 0 &&
    verdicts.every(({ standing }) => standing !== "abandoned");
  return (
    <>
      <Cells
        of={[
          ["To add", plan.summary?.add],
          ["To change", plan.summary?.change],
          ["To destroy", plan.summary?.destroy],
          ["Made by", detail.actor],
          ["Revision", detail.git_revision && <code key="git">{detail.git_revision}</code>],
          ["Digest", saved && <code key="digest">{shortDigest(saved.digest)}</code>],
          ["Expires", plan.expires && <Age key="expires" time={plan.expires} />],
          ["Approved by", saved?.approvals.map(({ name, role }) => `${name} (${role})`).join(", ")],
        ]}
      />
      <Verdicts target={plan.key} detail={detail} />
      <Section title="Changes">
        <Changes target={plan.key} findings={findings} isJudged={isJudged} open={OPEN_DIFFS} />
      </Section>
      {saved && saved.policy_edits.length > 0 && (
        <Section title="Changes to policies" note="They take effect after this plan.">
          {saved.policy_edits.map(({ name, effect, old_terms, ...edited }) => (
            <div key={name} class="card">
              <Disclosure
                summary={
                  <>
                    <code class="name grow">{name}</code>
                    <Status word={effect} />
                  </>
                }
              >
                <Edit before={old_terms} after={edited} />
              </Disclosure>
            </div>
          ))}
        </Section>
      )}
      {saved && saved.outputs.length > 0 && (
        <Section title="Outputs">
          <div class="card">
            <Values rows={saved.outputs} asDiff />
          </div>
        </Section>
      )}
    </>
  );
}

function Verdicts({ target, detail }: { target: string; detail: PlanDetail }) {
  const { verdicts, unjudged, nothing_to_judge } = detail;
  if (verdicts.length + unjudged.length === 0) {
    const why = nothing_to_judge ? "It has nothing to judge." : "No policy is in force.";
    return <Section title="Not judged" note={why} />;
  }
  const refusing = verdicts.filter(({ refuses }) => refuses).length;
  const note = refusing > 0 && `${count(refusing, "policy", "policies")} would refuse this plan.`;
  return (
    <Section title="Verdicts" note={note}>
      {unjudged.map((why) => (
        <Notice key={why} tone="warn">
          {why}
        </Notice>
      ))}
      <ul class="card rows">
        {verdicts.map((verdict) => (
          <li key={verdict.policy}>
            <Link to={to.policy(verdict.policy)}>
              <code>{`${verdict.policy}@${verdict.version}`}</code>
            </Link>
            <span class="note grow">{gist(verdict)} </span>
            <Link
              class="quiet"
              to={{ ...to.studio(verdict.policy, String(verdict.version)), on: target }}
            >
              Open in the studio
            </Link>
            <StandingChip standing={verdict.standing} />
          </li>
        ))}
      </ul>
    </Section>
  );
}
