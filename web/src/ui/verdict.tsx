// Shows verdicts and findings.

import type { Consequence, Finding, RuleRange, Verdict, VerdictStatus } from "../api/types";
import { count, escapeInvisible } from "../words";
import type { IconName } from "./icon";
import { Chip, type Tone } from "./parts";

/** From worst to best. */
export const VERDICT_STATUSES: VerdictStatus[] = [
  "abandoned",
  "violated",
  "undecided",
  "waived",
  "holds",
];

const STATUS_STYLES: Record<VerdictStatus, [Tone, IconName, string]> = {
  abandoned: ["bad", "alert", "past a limit"],
  violated: ["bad", "cross", "violated"],
  undecided: ["warn", "question", "undecided"],
  waived: ["info", "dash", "waived"],
  holds: ["good", "check", "holds"],
};

export function VerdictChip({ standing }: { standing: VerdictStatus }) {
  const [tone, icon, words] = STATUS_STYLES[standing];
  return (
    <Chip tone={tone} icon={icon} class="standing">
      {words}
    </Chip>
  );
}

export function worstOf(findings: Finding[]): VerdictStatus {
  return VERDICT_STATUSES.find((it) => findings.some(({ standing }) => standing === it)) ?? "holds";
}

const CONSEQUENCES: Record<Consequence, string> = {
  passes: "would pass",
  counted: "would only be counted",
  warned: "would pass with a warning",
  rechecked: "would be judged again during the apply",
  may_read_secret: "may read a secret",
  reads_secret: "reads a secret",
  refused: "would be refused",
};

/** How many findings there are, and what an apply would do. Empty if it simply holds. */
export function summarizeVerdict({ findings, consequence, refuses, approvals }: Verdict): string {
  const parts = [
    findings.length > 0 && count(findings.length, "finding"),
    consequence && CONSEQUENCES[consequence],
    approvals && !refuses && `needs ${approvals}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export type PolicyFinding = Finding & { policy?: string };

export interface FindingsProps {
  findings: PolicyFinding[];
  /** Selects a finding's range in the rule editor. */
  onReveal?: ((place: RuleRange) => void) | undefined;
}

export function Findings({ findings, onReveal }: FindingsProps) {
  return (
    <ul class="findings">
      {findings.map(({ standing, policy, path, message, note, place }, index) => (
        <li key={index} class={STATUS_STYLES[standing][0]}>
          <div>
            {policy && <strong>{policy} </strong>}
            {path && !message.includes(` ${path} `) && <code>{escapeInvisible(path)} </code>}
            {escapeInvisible(message)}
            {note && <p class="note">{escapeInvisible(note)}</p>}
          </div>
          {place && onReveal && (
            <button type="button" class="place" onClick={() => onReveal(place)}>
              line {place.line}
            </button>
          )}
          {place && !onReveal && <span class="place">line {place.line}</span>}
        </li>
      ))}
    </ul>
  );
}
