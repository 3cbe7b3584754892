// Says that the rule which a draft began from has changed, or is gone.

import { PolicyDiff } from "../../ui/edit";
import { Disclosure, Notice } from "../../ui/parts";
import { type Draft, isSame, type Rule } from "./draft";
import { usePost } from "./post";

interface Props {
  draft: Draft;
  now: Rule;
  onKeep: () => void;
  onDiscard: () => void;
}

export function OutdatedNotice({ draft, now, onKeep, onDiscard }: Props) {
  const texts = { base: draft.base.text, now: now.text, draft: draft.text };
  const { data, error } = usePost("studio/compare", texts);
  if (!data && !error) return null;
  if (data?.is_adopted && isSame({ ...draft, text: now.text }, now)) {
    return (
      <Notice tone="info">
        <p>The root now declares this draft.</p>
        <div class="choices">
          <button type="button" onClick={onDiscard}>
            Go on from the declared rule
          </button>
        </div>
      </Notice>
    );
  }
  return (
    <Notice tone="warn">
      <p>The declared rule has changed since this draft began. The draft lacks that change.</p>
      {data && (
        <div class="card">
          <Disclosure name="outdated" summary="What changed">
            <PolicyDiff before={draft.base.terms} after={{ terms: now.terms, diff: data.diff }} />
          </Disclosure>
        </div>
      )}
      <div class="choices">
        <button type="button" onClick={onKeep}>
          Keep the draft
        </button>
        <button type="button" onClick={onDiscard}>
          Take the declared rule
        </button>
      </div>
    </Notice>
  );
}
