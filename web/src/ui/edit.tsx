// Shows the diff of an edit to a policy, which may change its rule, its settings, or both.

import type { Line, Terms } from "../api/types";
import { Diff } from "./code";

function termLines({ level, on_unknown, waivers }: Terms): string[] {
  const waived = waivers.map(
    ({ addr, until, reason }) => `waiver: ${addr} until ${until}: ${reason}`,
  );
  return [`level: ${level}`, `on_unknown: ${on_unknown}`, ...waived];
}

interface Props {
  before: Terms | null | undefined;
  after: { terms: Terms; diff: Line[] };
}

export function PolicyDiff({ before, after }: Props) {
  const [old, now] = [termLines(before ?? after.terms), termLines(after.terms)];
  const terms = [
    ...old.filter((text) => !now.includes(text)).map((text) => ({ sign: "-" as const, text })),
    ...now.filter((text) => !old.includes(text)).map((text) => ({ sign: "+" as const, text })),
  ];
  const editsRule = after.diff.some(({ sign }) => sign !== " ");
  return (
    <>
      {terms.length > 0 && <Diff lines={terms} />}
      {editsRule ? (
        <Diff lines={after.diff} isCue />
      ) : (
        <p class="reasons">The rule's text is the same.</p>
      )}
    </>
  );
}
