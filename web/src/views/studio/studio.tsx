// The studio: a rule on the left, and on the right what it makes of the state and of each plan.

import { useMemo, useState } from "preact/hooks";
import { useAnswer } from "../../api/client";
import type { Finding, Overview, Place, Terms } from "../../api/types";
import { completion } from "../../editor/completion";
import { Editor } from "../../editor/editor";
import { href, type Route, visit } from "../../route";
import { Icon } from "../../ui/icon";
import { Chip, Choice, Empty, Head, Pending } from "../../ui/parts";
import { Findings } from "../../ui/verdict";
import { count, shortDigest } from "../../words";
import { asDeclaration, chosenStart, type Start, startsOf, useDraft } from "./draft";
import { type Judgement, marksOf, useJudgement } from "./judging";
import { Results } from "./results";
import { useTargets } from "./targets";

const GROUPS: Start["group"][] = ["Policies", "Examples", "Earlier versions"];

export function Studio({ route, overview }: { route: Route; overview: Overview }) {
  const asked = useAnswer("policies");
  if (!asked.data) return <Pending asked={asked} />;
  const starts = startsOf(asked.data.policies);
  const start = chosenStart(starts, route);
  const key = `draft ${overview.root} ${href(start?.route ?? {})}`;
  const choose = (chosen: string) => {
    const next = starts.find((it) => href(it.route) === chosen);
    visit({ ...next?.route, on: route.on, doc: route.doc });
  };
  return (
    <>
      <Head
        title="Studio"
        lead="Hold a rule to every resource and plan as you type. Nothing is applied."
      >
        <Choice label="Start from" value={href(start?.route ?? {})} onChange={choose}>
          {GROUPS.filter((group) => starts.some((it) => it.group === group)).map((group) => (
            <optgroup key={group} label={group}>
              {starts
                .filter((it) => it.group === group)
                .map((it) => (
                  <option key={it.title} value={href(it.route)}>
                    {it.title}
                  </option>
                ))}
            </optgroup>
          ))}
        </Choice>
      </Head>
      {start ? (
        <Bench
          key={JSON.stringify([key, start.text, start.terms])}
          storageKey={key}
          start={start}
          route={route}
        />
      ) : (
        <Empty title="No such policy or version">Choose another rule to start from.</Empty>
      )}
    </>
  );
}

function Bench(props: { storageKey: string; start: Start; route: Route }) {
  const { storageKey, start, route } = props;
  const draft = useDraft(storageKey, start);
  const [terms, setTerms] = useState(start.terms);
  const [revealed, setRevealed] = useState<Place>();
  const reveal = (place: Place) => setRevealed({ ...place });
  const targets = useTargets(route.on);
  const { judgement, isBusy } = useJudgement(draft.text, terms, targets.keys);
  const marked = useMemo(
    () => judgement && { text: judgement.text, marks: marksOf(judgement.trial) },
    [judgement],
  );
  const names = useAnswer("studio/names").data;
  const complete = useMemo(() => names && completion(names), [names]);
  const declaration = asDeclaration(start.route.pol ?? "my_policy", draft.text, terms);
  return (
    <div class="studio" aria-busy={isBusy}>
      <section class="desk" aria-label="Editor">
        <header>
          <TermsFields terms={terms} onChange={setTerms} />
          <Copy text={declaration} />
        </header>
        <Editor
          text={draft.text}
          onEdit={draft.edit}
          marked={marked}
          revealed={revealed}
          complete={complete}
        />
        <Faults judgement={judgement} onPlace={reveal} />
        <footer>
          {draft.isEdited && (
            <button type="button" onClick={() => draft.edit(start.text)}>
              Discard edits
            </button>
          )}
          <span class="grow">
            {draft.isEdited && (draft.isKept ? "Kept in this browser" : "Not saved")}
          </span>
          {judgement?.trial && <code>sha256:{shortDigest(judgement.trial.digest)}</code>}
          <span class="hint">
            <kbd>Ctrl</kbd> <kbd>Space</kbd> completes, <kbd>Esc</kbd> leaves
          </span>
        </footer>
      </section>
      <Results targets={targets} judgement={judgement} route={route} onPlace={reveal} />
    </div>
  );
}

function TermsFields({ terms, onChange }: { terms: Terms; onChange: (terms: Terms) => void }) {
  const field = <Key extends "level" | "on_unknown">(
    label: string,
    key: Key,
    all: Terms[Key][],
  ) => (
    <Choice label={label} value={terms[key]} onChange={(it) => onChange({ ...terms, [key]: it })}>
      {all.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </Choice>
  );
  return (
    <>
      {field("Level", "level", ["deny", "warn", "dryrun"])}
      {field("On unknown", "on_unknown", ["refuse", "recheck", "warn"])}
      {terms.waivers.length > 0 && <Chip tone="info">{count(terms.waivers.length, "waiver")}</Chip>}
    </>
  );
}

function Copy({ text }: { text: string }) {
  const [tried, setTried] = useState<{ text: string; worked: boolean }>();
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setTried({ text, worked: true }),
      () => setTried({ text, worked: false }),
    );
  const worked = tried?.text === text ? tried.worked : undefined;
  return (
    <button type="button" class="copy" onClick={copy}>
      {worked && <Icon name="check" />}
      {worked === false ? "The browser refused to copy" : "Copy as policy"}
    </button>
  );
}

function Faults(props: { judgement: Judgement | undefined; onPlace: (place: Place) => void }) {
  const { error, trial } = props.judgement ?? {};
  const faults = error ? [{ message: error, hint: null, place: null }] : (trial?.faults ?? []);
  // A limit stops the rule on every target, so its message shows whichever of them is chosen.
  const limit = Object.values(trial?.results ?? {})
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
      <Findings findings={findings} onPlace={props.onPlace} />
    </div>
  );
}
