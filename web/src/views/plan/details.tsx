// The details of one plan: what blocks it, what is unusual in it, and then its changes.

import { useMemo } from "preact/hooks";
import type { ChangeSummary, ListedPlan, PlanDetail, PolicyEdit } from "../../api/types";
import { Action, Changes } from "../../ui/changes";
import { PolicyDiff } from "../../ui/edit";
import {
  Address,
  Age,
  Disclosure,
  LabelledValues,
  Notice,
  Section,
  Status,
  type Tone,
  useShowMore,
} from "../../ui/parts";
import { Values } from "../../ui/values";
import { escapeInvisible, shortDigest } from "../../words";
import { Review } from "./review";

const OPEN_DIFFS = 10;
const NOTES_AT_ONCE = 10;

export function PlanDetails({ plan, detail }: { plan: ListedPlan; detail: PlanDetail }) {
  const { verdicts, notable } = detail;
  const findings = useMemo(
    () => verdicts.flatMap(({ policy, findings }) => findings.map((it) => ({ ...it, policy }))),
    [verdicts],
  );
  const byAddress = useMemo(() => new Map(notable.map((it) => [it.addr, it])), [notable]);
  const isJudged =
    verdicts.length > 0 &&
    detail.unjudged.length === 0 &&
    verdicts.every(({ standing }) => standing !== "abandoned");
  return (
    <>
      <Notes tone="bad" title="This plan is stale." texts={detail.stale} />
      <Notes tone="warn" texts={detail.warnings} />
      <Notes tone="info" texts={detail.hints} />
      <Facts plan={plan} detail={detail} />
      <Review target={plan.key} detail={detail} />
      {detail.policy_edits.length > 0 && <PolicyEdits edits={detail.policy_edits} />}
      {notable.length > 0 && <Notable entries={notable} />}
      {detail.outputs.length > 0 && (
        <Section title="Outputs">
          <div class="card">
            <Values rows={detail.outputs} asDiff />
          </div>
        </Section>
      )}
      <Section title="Changes">
        <Changes
          target={plan.key}
          findings={findings}
          isJudged={isJudged}
          notable={byAddress}
          open={OPEN_DIFFS}
        />
      </Section>
    </>
  );
}

function Notes({ tone, title, texts }: { tone: Tone; title?: string; texts: string[] }) {
  const [shown, more] = useShowMore(texts, NOTES_AT_ONCE, tone);
  if (texts.length === 0) return null;
  return (
    <Notice tone={tone}>
      {title && <strong>{title}</strong>}
      {shown.map((text) => (
        <p key={text}>{escapeInvisible(text)}</p>
      ))}
      {more}
    </Notice>
  );
}

function Facts({ plan, detail }: { plan: ListedPlan; detail: PlanDetail }) {
  const code = (text: string | null) => text && <code>{escapeInvisible(text)}</code>;
  const age = (time: string | null | undefined) => time && <Age time={time} />;
  return (
    <LabelledValues
      of={[
        ...detail.totals.map(([verb, count]): [string, number] => [`To ${verb}`, count]),
        ["Made by", detail.actor && escapeInvisible(detail.actor)],
        ["Made", age(detail.created)],
        ["Tags", code(detail.tags.join(" "))],
        ["Revision", code(detail.git_revision)],
        ["Digest", code(detail.digest && shortDigest(detail.digest))],
        ["Expires", age(plan.expires)],
        ["Approved by", escapeInvisible(detail.approved_by.join(", "))],
      ]}
    />
  );
}

function PolicyEdits({ edits }: { edits: PolicyEdit[] }) {
  return (
    <Section title="Changes to policies" note="They take effect after this plan.">
      {edits.map(({ name, effect, predicate, old_terms, terms, diff }) => (
        <div key={name} class="card">
          <Disclosure
            name={name}
            summary={
              <>
                <code class="name">{name}</code>
                <span class="note grow">{predicate}</span>
                <Status word={effect} />
              </>
            }
          >
            {terms && <PolicyDiff before={old_terms} after={{ terms, diff }} />}
          </Disclosure>
        </div>
      ))}
    </Section>
  );
}

function Notable({ entries }: { entries: ChangeSummary[] }) {
  const [shown, more] = useShowMore(entries, NOTES_AT_ONCE, "notable");
  return (
    <Section title="Out of the ordinary">
      <div class="card">
        <ul class="rows">
          {shown.map((entry, index) => (
            <li key={index}>
              <Address of={entry.addr} />
              <span class="note grow">{escapeInvisible(entry.explanation.join(" · "))}</span>
              <Action of={entry} />
            </li>
          ))}
        </ul>
        {more}
      </div>
    </Section>
  );
}
