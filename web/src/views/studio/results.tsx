// The verdict on each target, and below them the changes and the document of the chosen one.

import { useRef } from "preact/hooks";
import { usePage } from "../../api/client";
import type { DraftResult, Finding, ListedPlan, RuleRange, TargetResult } from "../../api/types";
import { useHistoryState } from "../../history-state";
import { type Route, updateRoute } from "../../route";
import { Changes } from "../../ui/changes";
import { Code } from "../../ui/code";
import { Icon } from "../../ui/icon";
import { List } from "../../ui/list";
import { Chip, LoadingOrError, Notice, Pager, Pane } from "../../ui/parts";
import { summarizeVerdict, VERDICT_STATUSES, VerdictChip } from "../../ui/verdict";
import { count, formatNumber } from "../../words";
import { originOf } from "../plans";
import type { Judgement } from "./judging";
import { STATE, type Targets } from "./targets";

const NO_FINDINGS: Finding[] = [];

interface Props {
  targets: Targets;
  judgement: Judgement | undefined;
  route: Route;
  onReveal: (place: RuleRange) => void;
}

export function Results({ targets, judgement, route, onReveal }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  const keys = useRanked(targets.keys, judgement?.draftResult);
  const key = route.on && keys.includes(route.on) ? route.on : (keys[0] ?? STATE);
  const showsDocument = Boolean(route.doc);
  const planAt = (key: string) => targets.plans.find((plan) => plan.key === key);
  const outcomeAt = (key: string): TargetResult | undefined => {
    if (!judgement) return undefined;
    if (judgement.text.trim() === "") return { not_judged: "there is no rule yet" };
    const { draftResult } = judgement;
    if (!draftResult) return { not_judged: "" };
    return draftResult.faults.length === 0
      ? draftResult.results[key]
      : { not_judged: "the rule has an error" };
  };
  const [open, verdict] = [planAt(key), outcomeAt(key)?.judged];
  const tab = (title: string, isDocument: boolean) => (
    <button
      type="button"
      aria-pressed={showsDocument === isDocument}
      onClick={() => updateRoute({ doc: isDocument ? "1" : undefined })}
    >
      {title}
    </button>
  );
  return (
    <section class="results" aria-label="Results">
      <header>
        <h3>Verdicts</h3>
        <span class="note total">{total(keys.map(outcomeAt))}</span>
        <button type="button" onClick={() => picker.current?.click()}>
          <Icon name="plus" />
          Add a file
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            targets.add(currentTarget.files ?? []);
            currentTarget.value = "";
          }}
        />
      </header>
      {targets.error && <Notice tone="bad">{targets.error}</Notice>}
      {targets.notifications.length > 0 && (
        <div class="notifications">
          {targets.notifications.map(({ tone, text }, index) => (
            <Notice key={index} tone={tone}>
              {text}
            </Notice>
          ))}
          <button type="button" class="plain" aria-label="Dismiss" onClick={targets.dismiss}>
            <Icon name="cross" />
          </button>
        </div>
      )}
      <List
        label="Verdicts"
        items={keys}
        rowHeight={40}
        keyOf={(key) => key}
        selected={key}
        onSelect={(on) => updateRoute({ on })}
      >
        {(key) => <Target plan={planAt(key)} outcome={outcomeAt(key)} />}
      </List>
      <header>
        <h3 class="grow wraps">
          {open?.name ?? "Every resource, as an update to its present values"}
        </h3>
        {open?.kind === "dropped" && (
          <button type="button" onClick={() => targets.remove(open)}>
            <Icon name="cross" />
            Remove
          </button>
        )}
        <div class="switch">
          {tab("Findings", false)}
          {tab("Judged document", true)}
        </div>
      </header>
      <Pane kind="scroll">
        {showsDocument ? (
          <Document key={key} target={key} />
        ) : (
          <Changes
            key={key}
            target={key}
            findings={verdict?.findings ?? NO_FINDINGS}
            isJudged={verdict !== undefined && verdict.standing !== "abandoned"}
            open={verdict?.findings.length ? 1 : 0}
            onReveal={onReveal}
          />
        )}
      </Pane>
      {targets.isDragging && <div class="drop">Drop it to hold the rule to it</div>}
    </section>
  );
}

/** Sorts the targets, worst verdict first. While the rule has an error, the last order is kept. */
function useRanked(keys: string[], draftResult: DraftResult | undefined): string[] {
  const last = useRef<DraftResult["results"]>({});
  if (draftResult?.faults.length === 0) last.current = draftResult.results;
  const rank = (key: string) => {
    const standing = last.current[key]?.judged?.standing;
    return standing ? VERDICT_STATUSES.indexOf(standing) : VERDICT_STATUSES.length;
  };
  return keys.toSorted((one, other) => rank(one) - rank(other));
}

function total(outcomes: (TargetResult | undefined)[]): string {
  const words = outcomes.map((it) => it && (it.judged?.standing ?? "not judged"));
  const parts = [...VERDICT_STATUSES, "not judged"].flatMap((word) => {
    const number = words.filter((it) => it === word).length;
    const spelt = { abandoned: "past a limit", holds: number > 1 ? "hold" : word }[word] ?? word;
    return number > 0 ? `${formatNumber(number)} ${spelt}` : [];
  });
  return [count(outcomes.length, "input"), parts.join(", ")].filter(Boolean).join(": ");
}

function Target({
  plan,
  outcome,
}: {
  plan: ListedPlan | undefined;
  outcome: TargetResult | undefined;
}) {
  const verdict = outcome?.judged;
  const words = outcome?.not_judged ?? (verdict && summarizeVerdict(verdict));
  return (
    <div class="meta target">
      <div>
        {plan ? <code class="title">{plan.name}</code> : <span class="title">Resources</span>}
        <span class="origin">{plan ? (plan.status ?? originOf(plan)) : "in the state"}</span>
        <span class="words">{words}</span>
      </div>
      {verdict ? (
        <VerdictChip standing={verdict.standing} />
      ) : (
        <Chip class="standing">{outcome ? "not judged" : "judging…"}</Chip>
      )}
    </div>
  );
}

function Document({ target }: { target: string }) {
  const [index, setIndex] = useHistoryState("page", 0);
  const fetched = usePage("document", { key: target, index: String(index) });
  if (!fetched.data) return <LoadingOrError fetched={fetched} />;
  return (
    <>
      <Pager page={fetched.data} onPageChange={setIndex} />
      <div class="card">
        <Code text={fetched.data.text} />
      </div>
    </>
  );
}
