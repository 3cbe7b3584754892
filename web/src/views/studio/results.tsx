// The verdict on each target, and below them the changes and the document of the chosen one.

import { useRef } from "preact/hooks";
import { usePage } from "../../api/client";
import type { Finding, ListedPlan, Outcome, Place } from "../../api/types";
import { useKept } from "../../kept";
import { adjust, type Route } from "../../route";
import { Changes } from "../../ui/changes";
import { Code } from "../../ui/code";
import { Icon } from "../../ui/icon";
import { List } from "../../ui/list";
import { Chip, Notice, Pager, Pane, Pending } from "../../ui/parts";
import { gist, StandingChip } from "../../ui/verdict";
import { originOf } from "../plans";
import type { Judgement } from "./judging";
import { STATE, type Targets } from "./targets";

const NO_FINDINGS: Finding[] = [];

interface Props {
  targets: Targets;
  judgement: Judgement | undefined;
  route: Route;
  onPlace: (place: Place) => void;
}

export function Results({ targets, judgement, route, onPlace }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  const key = route.on && targets.keys.includes(route.on) ? route.on : STATE;
  const showsDocument = Boolean(route.doc);
  const planAt = (key: string) => targets.plans.find((plan) => plan.key === key);
  const outcomeAt = (key: string): Outcome | undefined => {
    if (!judgement) return undefined;
    if (judgement.text.trim() === "") return { not_judged: "there is no rule yet" };
    const { trial } = judgement;
    if (!trial) return { not_judged: "" };
    return trial.faults.length === 0 ? trial.results[key] : { not_judged: "the rule has an error" };
  };
  const verdict = outcomeAt(key)?.judged;
  const tab = (title: string, isDocument: boolean) => (
    <button
      type="button"
      aria-pressed={showsDocument === isDocument}
      onClick={() => adjust({ doc: isDocument ? "1" : undefined })}
    >
      {title}
    </button>
  );
  return (
    <section class="results" aria-label="Results">
      <header>
        <h3>Verdicts</h3>
        <span class="note grow">Drop a plan or a manifest to try it too.</span>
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
      <List
        label="Verdicts"
        items={targets.keys}
        rowHeight={40}
        keyOf={(key) => key}
        selected={key}
        onSelect={(on) => adjust({ on })}
      >
        {(key) => <Target plan={planAt(key)} outcome={outcomeAt(key)} />}
      </List>
      <header>
        <h3 class="grow wraps">
          {planAt(key)?.name ?? "Every resource, as an update to its present values"}
        </h3>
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
            onPlace={onPlace}
          />
        )}
      </Pane>
      {targets.isDragging && <div class="drop">Drop it to hold the rule to it</div>}
    </section>
  );
}

function Target({ plan, outcome }: { plan: ListedPlan | undefined; outcome: Outcome | undefined }) {
  const verdict = outcome?.judged;
  const words = outcome?.not_judged ?? (verdict && gist(verdict));
  return (
    <div class="meta target">
      {plan ? <code class="title">{plan.name}</code> : <span class="title">Resources</span>}
      <span class="origin">{plan ? (plan.status ?? originOf(plan)) : "in the state"}</span>
      <span class="grow words" title={words}>
        {words}
      </span>
      {verdict ? (
        <StandingChip standing={verdict.standing} />
      ) : (
        <Chip class="standing">{outcome ? "not judged" : "judging…"}</Chip>
      )}
    </div>
  );
}

function Document({ target }: { target: string }) {
  const [index, setIndex] = useKept("page", 0);
  const asked = usePage("document", { key: target, index: String(index) });
  if (!asked.data) return <Pending asked={asked} />;
  return (
    <>
      <Pager page={asked.data} onTurn={setIndex} />
      <div class="card">
        <Code text={asked.data.text} />
      </div>
    </>
  );
}
