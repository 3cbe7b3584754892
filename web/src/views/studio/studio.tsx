// The studio: a rule on the left, and on the right its verdicts on the state and on each plan.

import { useMemo, useState } from "preact/hooks";
import { useFetch } from "../../api/client";
import type { Finding, Overview, RuleRange, Terms } from "../../api/types";
import { completion } from "../../editor/completion";
import { Editor } from "../../editor/editor";
import { href, navigate, type Route } from "../../route";
import { Chip, Empty, LoadingOrError, Notice, PageHeader, Select } from "../../ui/parts";
import { Findings } from "../../ui/verdict";
import { count, shortDigest } from "../../words";
import { CopyAsPolicy, type PolicyNaming } from "./copy";
import { type Draft, type Drafts, isSame, type Rule, useDrafts } from "./draft";
import { type Judgement, marksOf, useJudgement } from "./judging";
import { OutdatedNotice } from "./outdated";
import { Results } from "./results";
import { chosenStartingPoint, type StartingPoint, startingPointsOf } from "./starts";
import { useTargets } from "./targets";

const GROUPS: StartingPoint["group"][] = ["Policies", "Drafts", "Examples", "Earlier versions"];

export function Studio({ route, overview }: { route: Route; overview: Overview }) {
  const fetched = useFetch("policies");
  const drafts = useDrafts(overview.root);
  if (!fetched.data) return <LoadingOrError fetched={fetched} />;
  const starts = startingPointsOf(fetched.data.policies, drafts.all);
  const start = chosenStartingPoint(starts, route);
  const choose = (chosen: string) => {
    const next = starts.find((it) => href(it.route) === chosen);
    navigate({ ...next?.route, on: route.on, doc: route.doc });
  };
  return (
    <>
      <PageHeader
        title="Studio"
        lead="Hold a rule to every resource and plan as you type, and to the files that you drop here. Nothing is applied."
      >
        <Select label="Start from" value={href(start?.route ?? {})} onChange={choose}>
          {GROUPS.filter((group) => starts.some((it) => it.group === group)).map((group) => (
            <optgroup key={group} label={group}>
              {starts
                .filter((it) => it.group === group)
                .map((it) => (
                  <option key={it.title} value={href(it.route)}>
                    {drafts.at(it.route) ? `${it.title} (draft)` : it.title}
                  </option>
                ))}
            </optgroup>
          ))}
        </Select>
      </PageHeader>
      {start ? (
        <DraftEditor key={href(start.route)} {...{ start, drafts, route }} root={overview.root} />
      ) : (
        <Empty title="No such policy or version">Choose another rule to start from.</Empty>
      )}
    </>
  );
}

/**
 * The current draft, and the functions that change it. A draft that equals its start is discarded.
 */
function editing(start: StartingPoint, drafts: Drafts) {
  const { route, description } = start;
  const now: Rule = { text: start.text, terms: start.terms };
  const kept = drafts.at(route);
  const draft = kept?.isTextOnly ? { text: kept.text } : kept;
  const whole: Draft = { route, base: now, ...now, ...draft, description };
  const put = (changes: Partial<Draft>) => {
    const next = { ...whole, ...changes };
    drafts.put(route, isSame(next, now) ? null : next);
  };
  return {
    draft: whole,
    isEdited: kept !== undefined,
    edit: put,
    keep: () => put({ base: now }),
    discard: () => drafts.put(route, null),
  };
}

function DraftEditor(props: { start: StartingPoint; drafts: Drafts; route: Route; root: string }) {
  const { start, drafts, route } = props;
  const { draft, isEdited, edit, keep, discard } = editing(start, drafts);
  const { terms } = draft;
  const [typed, setTyped] = useState<PolicyNaming>();
  const naming = typed ?? { name: start.route.pol ?? "", description: start.description };
  const [revealed, setRevealed] = useState<RuleRange>();
  const reveal = (place: RuleRange) => setRevealed({ ...place });
  const targets = useTargets(props.root, route.on);
  const { judgement, isBusy } = useJudgement(draft.text, terms, targets.keys);
  const marked = useMemo(
    () => judgement && { text: judgement.text, marks: marksOf(judgement.draftResult) },
    [judgement],
  );
  const names = useFetch("studio/names", {}, targets.changes).data;
  const complete = useMemo(() => names && completion(names), [names]);
  return (
    <div class="studio" aria-busy={isBusy}>
      <section class="editor-pane" aria-label="Editor">
        <header>
          <TermsFields terms={terms} onChange={(terms) => edit({ terms })} />
          <CopyAsPolicy rule={draft} naming={naming} onName={setTyped} />
        </header>
        {start.group === "Drafts" && (
          <Notice tone="warn">
            The rule that this draft began from is gone, or the root does not load.
          </Notice>
        )}
        {!isSame(draft.base, start) && (
          <OutdatedNotice draft={draft} now={start} onKeep={keep} onDiscard={discard} />
        )}
        <Editor
          text={draft.text}
          onEdit={(text) => edit({ text })}
          marked={marked}
          revealed={revealed}
          complete={complete}
        />
        <DraftErrors judgement={judgement} onReveal={reveal} />
        <footer>
          {isEdited && (
            <button type="button" onClick={discard}>
              Discard edits
            </button>
          )}
          <span class="grow">
            {isEdited && (drafts.isSaved(start.route) ? "Kept in this browser" : "Not saved")}
          </span>
          {judgement?.draftResult && (
            <code>sha256:{shortDigest(judgement.draftResult.digest)}</code>
          )}
          <span class="hint">
            <kbd>Ctrl</kbd> <kbd>Space</kbd> completes, <kbd>Esc</kbd> leaves
          </span>
        </footer>
      </section>
      <Results targets={targets} judgement={judgement} route={route} onReveal={reveal} />
    </div>
  );
}

function TermsFields({ terms, onChange }: { terms: Terms; onChange: (terms: Terms) => void }) {
  const field = <Key extends "level" | "on_unknown">(
    label: string,
    key: Key,
    all: Terms[Key][],
  ) => (
    <Select label={label} value={terms[key]} onChange={(it) => onChange({ ...terms, [key]: it })}>
      {all.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </Select>
  );
  return (
    <>
      {field("Level", "level", ["deny", "warn", "dryrun"])}
      {field("On unknown", "on_unknown", ["refuse", "recheck", "warn"])}
      {terms.waivers.length > 0 && <Chip tone="info">{count(terms.waivers.length, "waiver")}</Chip>}
    </>
  );
}

function DraftErrors(props: {
  judgement: Judgement | undefined;
  onReveal: (place: RuleRange) => void;
}) {
  const { error, draftResult } = props.judgement ?? {};
  const faults = error
    ? [{ message: error, hint: null, place: null }]
    : (draftResult?.faults ?? []);
  // If the rule ran past a limit on any target, that is shown whichever target is selected.
  const limit = Object.values(draftResult?.results ?? {})
    .flatMap(({ judged }) => (judged?.standing === "abandoned" ? judged.findings : []))
    .find(({ standing }) => standing === "abandoned");
  const findings: Finding[] = faults.map(({ message, hint, place }) => ({
    ...{ standing: "violated" as const, change: null, addr: null, path: "" },
    ...{ message, place, ...(hint && { note: hint }) },
  }));
  if (limit) findings.push({ ...limit, path: "" });
  if (findings.length === 0) return null;
  return (
    <div class="faults" role="alert">
      <Findings findings={findings} onReveal={props.onReveal} />
    </div>
  );
}
