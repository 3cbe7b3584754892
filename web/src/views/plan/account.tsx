// The account of one plan.

import { useMemo } from "preact/hooks";
import type { ListedPlan, PlanDetail } from "../../api/types";
import { to } from "../../route";
import { Changes } from "../../ui/changes";
import { Edit } from "../../ui/edit";
import { Age, Cells, Disclosure, Link, Notice, Section, Status } from "../../ui/parts";
import { Values } from "../../ui/values";
import { gist, StandingChip } from "../../ui/verdict";
import { count, shortDigest } from "../../words";

const OPEN_DIFFS = 10;

export function Account({ plan, detail }: { plan: ListedPlan; detail: PlanDetail }) {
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
                name={name}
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
