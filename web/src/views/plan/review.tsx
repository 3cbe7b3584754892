// The verdicts of the policies in force on a plan, and who has approved it.

import type { Approvals, PlanDetail, PolicyOutcome } from "../../api/types";
import { to } from "../../route";
import type { IconName } from "../../ui/icon";
import { Chip, Link, Notice, Section, type Tone } from "../../ui/parts";
import { escapeInvisible } from "../../words";

/** The colour and icon of each ruling, the most severe first. */
const STATUS_STYLES: Record<PolicyOutcome, [Tone, IconName]> = {
  refused: ["bad", "cross"],
  awaits_approvals: ["warn", "question"],
  warned: ["warn", "alert"],
  dry_run: ["info", "alert"],
  rechecked: ["warn", "question"],
  waived: ["info", "dash"],
  satisfied: ["good", "check"],
};

export function Review({ target, detail }: { target: string; detail: PlanDetail }) {
  return (
    <>
      <Verdicts target={target} detail={detail} />
      {detail.approvals.length > 0 && (
        <Section title="Approvals">
          {detail.approvals.map((approvals) => (
            <ApprovalList key={approvals.demand} approvals={approvals} />
          ))}
        </Section>
      )}
    </>
  );
}

function Verdicts({ target, detail }: { target: string; detail: PlanDetail }) {
  const { verdicts, unjudged } = detail;
  if (detail.is_applied) {
    return <Section title="Applied" note="The log has the policies that judged it." />;
  }
  if (verdicts.length + unjudged.length === 0) {
    const why = detail.nothing_to_judge ? "It has nothing to judge." : "No policy is in force.";
    return <Section title="Not judged" note={why} />;
  }
  const ranked = Object.keys(STATUS_STYLES).flatMap((it) =>
    verdicts.filter(({ ruling }) => ruling === it),
  );
  return (
    <Section title="Verdicts" note={detail.summary}>
      {unjudged.map((why) => (
        <Notice key={why} tone="warn">
          {why}
        </Notice>
      ))}
      <ul class="card rows">
        {ranked.map(({ policy, version, ruling, gist }) => (
          <li key={policy}>
            <Link class="grow" to={to.policy(policy)}>
              <code>{`${policy}@${version}`}</code>
            </Link>
            <Link class="quiet" to={{ ...to.studio(policy, String(version)), on: target }}>
              Open in the studio
            </Link>
            <Chip tone={STATUS_STYLES[ruling][0]} icon={STATUS_STYLES[ruling][1]} class="standing">
              {gist}
            </Chip>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function ApprovalList({ approvals: { count, is_met, demand, given } }: { approvals: Approvals }) {
  return (
    <ul class="card rows">
      <li>
        <span class="grow">{demand}</span>
        <Chip tone={is_met ? "good" : "warn"}>{count}</Chip>
      </li>
      {given.map(([name, why]) => (
        <li key={name}>
          <strong>{escapeInvisible(name)}</strong>
          <span class="note grow">{why}</span>
          <Chip tone={why ? "plain" : "good"}>{why ? "does not count" : "counts"}</Chip>
        </li>
      ))}
    </ul>
  );
}
